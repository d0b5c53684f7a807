#include "control/record/watching.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <system_error>
#include <vector>

#include "base/output.hpp"
#include "control/rings.hpp"
#include "guest/watcher/helper.hpp"
#include "guest/watcher/shedding.hpp"

namespace telltale::control {
namespace {

std::string name_pattern_in(const std::string& folder) {
  std::string pattern;
  for (const char c : std::string(std::filesystem::absolute(folder))) {
    pattern.append(c == '%' ? 2 : 1, c);
  }
  return pattern + "/%h-%p.tell";
}

/// The watcher is built without exceptions, so none may pass through it.
template <class Add>
void add_evidence(const char* path, Add add) {
  try {
    add();
  } catch (const std::exception& error) {
    warn(fmt::format("{} lacks what was seen of the threads: {}", path, error.what()));
  }
}

}  // namespace

Watching::Watching(const std::string& folder, bool observes) : estate_{} {
  if (!sockets_.open()) throw std::system_error(errno, std::generic_category(), "socketpair");
  const std::string pattern = name_pattern_in(folder);
  estate_.traces.file.add(pattern);
  estate_.ring_folder.add(std::filesystem::absolute(ring::default_folder().c_str()).native());
  estate_.earlier = drain::Earlier::left;
  estate_.run = sockets_.address.name;

  watcher::Address& address = sockets_.address;
  address.pattern_hash = watcher::hash_of_pattern(pattern);
  address.trace_folder = ring::identity_of(folder.c_str()).value_or(ring::FileIdentity{});
  address.observes = observes ? 1 : 0;
  fcntl(sockets_.hosts_end.get(), F_SETFD, 0);
  setenv("TELLTALE_FILE", pattern.c_str(), 1);
  setenv("TELLTALE_WATCHER", address.text().c_str(), 1);
}

Watching::~Watching() { stop(); }

std::string Watching::run() const { return watcher::run_text(estate_.run).c_str(); }

void Watching::start(Observer* observer) {
  sockets_.hosts_end = ring::Descriptor();
  observer_ = observer;
  ring::CutGuard::install();
  watcher_.emplace(estate_, sockets_, static_cast<ring::FileListener*>(this));
  thread_ = std::thread([this] {
    sigset_t blocked;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &blocked, nullptr);
    pthread_setname_np(pthread_self(), "telltale-watch");
    while (!stopping_) watcher_->step();
    watcher_->catch_up();
  });
}

void Watching::stop() {
  if (!thread_.joinable()) return;
  stopping_ = true;
  watcher_->interrupt();
  thread_.join();
  observer_ = nullptr;
}

void Watching::leave_successor() {
  if (watcher_ && watcher_->is_needed() && fork() == 0) {
    std::vector<int> kept;
    watcher_->for_each_descriptor([&](int descriptor) { kept.push_back(descriptor); });
    watcher::close_all_but(kept);
    watcher::detach_from_session();
    while (watcher_->is_needed()) watcher_->step();
    _exit(0);
  }
  watcher_.reset();
}

void Watching::on_snapshot(const char* draft, const ring::Ring& ring) {
  if (observer_ == nullptr) return;
  // In another pid namespace the host's word for its pid is not ours. The snapshot then gets all.
  const std::int64_t pid = ring.constants().pid;
  const auto own = static_cast<pid_t>(maps_ring(pid, ring.recording()) ? pid : 0);
  add_evidence(draft, [&] { observer_->snapshot(draft, own); });
}

void Watching::on_rotated(const char* finished, const ring::Ring& /*ring*/) {
  if (observer_ != nullptr) add_evidence(finished, [&] { observer_->rotate(finished); });
}

}  // namespace telltale::control
