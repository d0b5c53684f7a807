#include "viewer/server/session.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <condition_variable>
#include <filesystem>

#include "base/output.hpp"
#include "control/record/parts.hpp"

namespace telltale::view {
namespace {

using namespace std::chrono_literals;

/// Text that changes when an input does. Nothing if one of them cannot be read a second time.
std::optional<std::string> state_of_files(const std::vector<std::string>& paths) {
  namespace fs = std::filesystem;
  std::string state;
  std::error_code absent;
  const auto add = [&](const fs::path& file) {
    state += fmt::format("{} {} {}\n", file.string(), fs::file_size(file, absent),
                         fs::last_write_time(file, absent).time_since_epoch().count());
  };
  for (const std::string& path : paths) {
    if (path == "-" || fs::is_other(path, absent)) return std::nullopt;
    if (!fs::is_directory(path, absent)) add(path);
    for (const std::string& folder : {path, control::parts_folder_of(path)}) {
      for (const fs::directory_entry& entry : fs::directory_iterator(folder, absent)) {
        if (entry.path().extension() == ".tell") add(entry.path());
      }
    }
  }
  return state;
}

}  // namespace

Session::Session(Subject subject)
    : subject_(std::move(subject)),
      files_seen_(state_of_files(subject_.paths)),
      opening_(std::make_shared<Opening>(subject_, summaries_, 0)) {
  for (const std::string& warning : opening_->reader().warnings()) warn(warning);
  silence_notes();
  worker_ = std::jthread([this](const std::stop_token& stop) { keep_up(stop); });
}

Session::Status Session::status() const {
  const std::lock_guard lock(mutex_);
  return {opening_, opening_->running() || Clock::now() < live_until_, trouble_};
}

void Session::attempt(const std::function<void()>& job) {
  try {
    job();
  } catch (const std::exception& error) {
    const std::lock_guard lock(mutex_);
    if (std::exchange(trouble_, error.what()) != error.what()) warn(error.what());
  }
}

void Session::keep_up(const std::stop_token& stop) {
  // The threads that this one starts inherit it, so pictures come before summaries.
  setpriority(PRIO_PROCESS, gettid(), getpriority(PRIO_PROCESS, 0) + 10);
  std::mutex unshared;
  std::unique_lock lock(unshared);
  std::condition_variable_any rest;
  for (Clock::time_point next = Clock::now() + 500ms; !stop.stop_requested();) {
    attempt([&] { summarise_new_runs(stop); });
    rest.wait_for(lock, stop, 100ms, [] { return false; });
    const Clock::time_point start = Clock::now();
    if (!files_seen_ || start < next || stop.stop_requested()) continue;
    attempt([&] { read_again(stop); });
    // Resting three times as long as it works leaves the machine to the program being watched.
    next = Clock::now() + std::max<Clock::duration>(500ms, 3 * (Clock::now() - start));
  }
}

void Session::summarise_new_runs(const std::stop_token& stop) {
  for (const trace::RunId run : opening_->opened()) {
    if (!summarised_.insert(run).second) continue;
    opening_->reading(run).timeline().summarise(Timeline::Scope::everything, stop);
  }
}

void Session::read_again(const std::stop_token& stop) {
  const std::optional<std::string> files = state_of_files(subject_.paths);
  if (std::exchange(files_seen_, files) == files && !opening_->running()) return;
  const Clock::time_point start = Clock::now();
  auto fresh = std::make_shared<Opening>(subject_, summaries_, opening_->generation() + 1);
  std::erase_if(summarised_, [&](trace::RunId run) { return run >= fresh->runs(); });
  for (const trace::RunId run : summarised_) {
    fresh->reading(run).timeline().summarise(Timeline::Scope::everything, stop,
                                             &opening_->reading(run).timeline());
  }
  const std::lock_guard lock(mutex_);
  opening_.swap(fresh);
  trouble_.clear();
  live_until_ = Clock::now() + 3s + 5 * (Clock::now() - start);
}

}  // namespace telltale::view
