#include "guest/ring/notices.hpp"

namespace telltale::ring {

bool raise_notice(const Ring& ring, Notice notice, int error) {
  return ring.header().notices[static_cast<std::size_t>(notice)].replace(
      0, static_cast<std::uint32_t>(error) + 1);
}

Message text_of(const Ring& ring, Notice notice) {
  const std::uint32_t raised = ring.header().notices[static_cast<std::size_t>(notice)].load();
  if (raised == 0) return {};
  const std::string_view cause = error_text(static_cast<int>(raised - 1));
  const Path trace = ring.header().trace.path.get();
  switch (notice) {
    case Notice::clock:
      return Message::of(
          "the cycle counter jumped, so the slower monotonic clock is used from here on");
    case Notice::snapshot:
      return Message::of("cannot write a snapshot beside ", trace.view(), ": ", cause);
    case Notice::rotation:
      return Message::of("cannot rotate ", trace.view(), ": ", cause);
    case Notice::truncated:
      return Message::of(trace.view(), " was truncated while it was being written; it lacks the ",
                         "events that it held then");
    case Notice::deleted:
      return Message::of(trace.view(), " was deleted while it was being written; the events that ",
                         "it held then are gone");
    case Notice::ring_removed:
      return Message::of("the ring of ", trace.view(), " was removed while it was in use; from ",
                         "then on only the watcher could save its last events from a crash");
  }
  return {};
}

void note_unreached(Header& parents, std::int64_t pid, std::string_view name, int error) {
  const std::uint64_t index = parents.unreached_count.add(1);
  if (index >= parents.unreached.size()) return;
  Unreached& note = parents.unreached[index];
  note.error.set(static_cast<std::uint32_t>(error));
  note.name.set(name);
  note.pid.release(pid);  // Pairs with the acquire in add_notices.
}

Message unreached_text(std::int64_t pid, std::string_view name, int error) {
  return Message::of("process ", pid, " (", name, ") could not be recorded: ", error_text(error));
}

void add_notices(const Ring& ring, format::CatalogueBuilder& catalogue) {
  for (std::size_t index = 0; index < notice_count; ++index) {
    const auto notice = static_cast<Notice>(index);
    const bool lost_events = notice == Notice::truncated || notice == Notice::deleted;
    if (const Message text = text_of(ring, notice); !text.empty()) {
      catalogue.add(format::WarningEntry{lost_events ? 1U : 0U, text.view()});
    }
  }
  const Header& header = ring.header();
  for (const Unreached& note : header.unreached) {
    const std::int64_t pid = note.pid.acquire();  // Pairs with the release in note_unreached.
    if (pid == 0) continue;
    const Message text =
        unreached_text(pid, note.name.get().view(), static_cast<int>(note.error.get()));
    catalogue.add(format::WarningEntry{1, text.view()});
  }
  if (const std::uint64_t all = header.unreached_count.get(); all > header.unreached.size()) {
    const auto text = Message::of(all, " forked processes in all could not be recorded");
    catalogue.add(format::WarningEntry{1, text.view()});
  }
}

}  // namespace telltale::ring
