#include "guest/watcher/ward.hpp"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

#include "guest/drain/drain.hpp"
#include "guest/drain/rotation.hpp"
#include "guest/drain/tending.hpp"
#include "guest/os/memory.hpp"
#include "guest/ring/fold.hpp"
#include "guest/ring/notices.hpp"

namespace telltale::watcher {
namespace {

bool is_writable(int descriptor) {
  return (syscall(SYS_fcntl, descriptor, F_GETFL) & (O_ACCMODE | O_PATH)) == O_RDWR;
}

/// The wall clock is the same in every time namespace, so it tells how far apart two are.
std::int64_t clock_skew_from(std::int64_t hosts_wall_lead) {
  const format::SyncEntry own = ring::take_sync_point();
  const auto skew = static_cast<std::int64_t>(static_cast<std::uint64_t>(own.wall - own.monotonic) -
                                              static_cast<std::uint64_t>(hosts_wall_lead));
  constexpr std::int64_t noise = 20 * ring::millisecond;
  constexpr std::int64_t absurd = std::int64_t{1} << 61;
  return (skew > -noise && skew < noise) || skew < -absurd || skew > absurd ? 0 : skew;
}

}  // namespace

Ward::~Ward() {
  ring::unmap(memory_);
  ring::unmap(layouts_);
}

bool Ward::admit(const Request& request, Descriptors& files, std::uint64_t place) {
  ring_file_ = std::move(files[0]);
  trace_ = std::move(files[1]);
  const auto status = ring::status_of(ring_file_.get());
  if (!status || !status->is_regular || !is_writable(trace_.get())) return false;
  memory_ = ring::map_file(ring_file_.get(), status->size);
  layouts_ = ring::map_private(sizeof(ring::LayoutCache));
  if (memory_.empty() || layouts_.empty()) return false;
  ring::advise(memory_, MADV_RANDOM);

  const ring::CutGuard guard(memory_);
  const auto attached = ring::Ring::attach(memory_);
  if (!attached) return false;
  ring_ = *attached;
  // Only the last part of the name is the host's word, and that must be the file that it gave.
  const ring::Path wanted = means_.estate.traces.expand(request.pid, request.rank);
  trace_path_ = ring::Path::of(ring::folder_of(wanted.view()), '/',
                               ring::name_of(ring_.header().trace.path.get().view()));
  const auto is_named = [&] {
    return ring::identity_of(trace_path_.c_str()) == ring::identity_of(trace_.get());
  };
  // The host may have rotated it while the request was on its way.
  if (!is_named() && (current_trace() < 0 || !is_named())) return false;

  clock_skew_ = clock_skew_from(request.wall_lead);
  ring_.header().watcher_place.set(place);
  return true;
}

drain::Drainer Ward::drainer() {
  return {.ring = ring_,
          .trace_path = trace_path_,
          .access = *this,
          .workspace = means_.workspace,
          .layouts = *reinterpret_cast<ring::LayoutCache*>(layouts_.data()),
          .is_host = false,
          .clock_skew = clock_skew_};
}

ring::Descriptor Ward::reopen(ring::FileIdentity wanted) {
  ring::Descriptor file = ring::open_known(trace_path_.c_str(), wanted, ring::trace_flags);
  if (file.ok() && ring::recording_of(file.get()) == recording()) {
    keep(file.get());
    return file;
  }
  // The ring names a file that is not this recording's. The one in hand is, unless it is finished.
  errno = ESTALE;
  return ring::ending_of(trace_.get()) ? ring::Descriptor() : ring::duplicate(trace_.get(), 0);
}

int Ward::current_trace() {
  const ring::CutGuard guard(memory_);
  const ring::FileIdentity wanted = ring_.header().trace.identity();
  return ring::identity_of(trace_.get()) == wanted || reopen(wanted).ok() ? trace_.get() : -1;
}

void Ward::on_snapshot(const char* draft, const ring::Ring& ring) {
  if (means_.listener != nullptr) means_.listener->on_snapshot(draft, ring);
}

void Ward::on_rotated(const char* finished, const ring::Ring& ring) {
  if (means_.listener != nullptr) means_.listener->on_rotated(finished, ring);
}

bool Ward::serve() {
  const ring::CutGuard guard(memory_);
  ring::Header& header = ring_.header();
  bool drained = false;
  if (const drain::TenderLock lock(ring_, ring::Tender::watcher); lock.held() && !was_cut()) {
    const drain::Drainer own = drainer();
    drain::take_wanted_snapshot(own);
    drained = drain::drain_backlog(own, means_.batch);
    drain::rotate_if_due(own);
  }
  // Pairs with the exchange in wake_watcher: work that is added later sees the watcher asleep.
  header.tending.asleep.store(1);
  const bool more = drained && header.backlog.load() >= drain::wake_backlog(ring_);
  if (more) header.tending.asleep.store(0);
  return more;
}

bool Ward::host_lives() const {
  const ring::Lock lock = ring::lock_state(ring_file_.get(), ring::host_lock);
  return lock == ring::Lock::unknown ? ring_.header().tending.ended.get() == 0
                                     : lock == ring::Lock::held;
}

/// A CutGuard leaves zeros, and so may a host.
bool Ward::was_cut() const { return ring_.is_zeroed(); }

Ward::Found Ward::look(std::int64_t period) {
  const ring::CutGuard guard(memory_);
  if (was_cut()) {
    report_cut();
    return Found::finished;
  }
  if (!host_lives()) return Found::dead;
  const drain::Drainer own = drainer();
  ring::Tending& tending = ring_.header().tending;
  tending.watcher_due.set(own.now() + period);
  if (const drain::TenderLock lock(ring_, ring::Tender::watcher); lock.held()) {
    drain::take_wanted_snapshot(own);
    drain::drain_backlog(own, means_.batch);
    drain::check_ring_file(ring_, ring_file_.get());
    drain::tick(own);
    drain::rotate_if_due(own);
  }
  tending.asleep.store(1);  // As in `serve`.
  const std::uint64_t now_active = drain::note_activity(ring_);
  return std::exchange(last_activity_, now_active) != now_active ? Found::active : Found::idle;
}

bool Ward::is_urgent() const {
  const ring::CutGuard guard(memory_);
  const ring::Tending& tending = ring_.header().tending;
  return recording() != means_.estate.starter || tending.ended.get() != 0 ||
         tending.snapshot_wanted.get() != 0 ||
         ring::status_of(ring_file_.get()).value_or(ring::FileStatus{}).is_deleted;
}

void Ward::settle() {
  const ring::CutGuard guard(memory_);
  if (ring::take_lock(ring_file_.get(), ring::folder_lock) == ring::Lock::held) return;
  if (current_trace() < 0) return;
  if (ring::ending_of(trace_.get()) == format::Ending::excerpt) return;
  if (!ring::ending_of(trace_.get())) {
    ring::take_over(ring_, 0);
    const drain::Drainer own = drainer();
    drain::take_wanted_snapshot(own);
    if (ring_.header().tending.ended.get() == 0) drain::check_trace_file(own);
    if (current_trace() < 0 ||
        ring::status_of(trace_.get()).value_or(ring::FileStatus{}).is_deleted ||
        ring::append_ring(ring_, trace_.get()) != 0) {
      return;
    }
  }
  remove_ring();
}

void Ward::report_cut() {
  if (ring::ending_of(trace_.get())) return;
  ring::TraceFile file(trace_.get(), recording());
  const auto text = ring::Message::of("the ring of process ", ring_.constants().pid,
                                      " was cut short or wiped, so its last events are missing");
  format::CatalogueBuilder catalogue(means_.workspace.scratch(), recording(), file);
  catalogue.add(format::WarningEntry{1, text.view()});
  catalogue.flush();
}

void Ward::remove_ring() const {
  for (const std::string_view folder :
       {means_.estate.ring_folder.view(), ring::folder_of(trace_path_.view())}) {
    const ring::Path path = ring::ring_path(folder, ring_.constants().pid, recording());
    if (ring::identity_of(path.c_str()) == ring::identity_of(ring_file_.get()))
      unlink(path.c_str());
  }
}

}  // namespace telltale::watcher
