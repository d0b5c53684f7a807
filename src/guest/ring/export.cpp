#include "guest/ring/export.hpp"

#include "guest/os/memory.hpp"
#include "guest/ring/chunk_reading.hpp"
#include "guest/ring/layout_cache.hpp"
#include "guest/ring/notices.hpp"
#include "guest/ring/stream_blocks.hpp"

namespace telltale::ring {
namespace {

/// What is known of the stream in one slot.
struct Progress {
  std::uint64_t stream;
  std::uint64_t flags;
  /// Its events when the export began. Chunks opened later are left out, as the end of the one
  /// before might have been missed.
  std::uint64_t horizon;
  /// Chunks before this are left out, so that ring mode gives an unbroken run of the latest events.
  std::uint64_t floor;
  /// The latest unbroken run of sequence numbers given so far.
  std::uint64_t run_start;
  std::uint64_t run_end;
};

struct Tables {
  std::array<Progress, max_slots> progress;
  LayoutCache layouts;
};

class Exporter {
 public:
  Exporter(const Ring& ring, ExportSink& sink, const ExportOptions& options, Tables& tables,
           Workspace workspace)
      : ring_(ring),
        header_(ring.header()),
        sink_(sink),
        options_(options),
        tables_(tables),
        out_{ring.recording(), tables.layouts.of(ring), workspace, sink},
        last_stream_(header_.last_stream.load()),
        slots_(ring.slots_used()),
        now_(header_.clock.last_alive()) {}

  Exported run() {
    result_.began = result_.ok = true;
    note_horizons();
    // After the horizons, so that it names all that lies before them.
    write_entries(options_.whole_catalogue ? 0 : options_.catalogue_from, true);
    ring_.for_each_chunk([this](std::uint64_t index) { write_chunk(index); });
    for (std::uint64_t i = 0; i < ring_.keep_areas_used(); ++i) write_kept(ring_.keep_area(i));
    if ((options_.excerpt || ring_.constants().process_flags != 0) &&
        sink_.wants(format::label_table_stream | header_.last_label_serial.get(), 1)) {
      note(write_live_labels(out_, ring_));
    }
    write_streams();
    if (options_.whole_catalogue) {
      note(write_meters(out_, ring_, options_.excerpt ? Meters::all : Meters::changed, false));
    }
    // The chunk at a horizon may have grown since, with events that need newer names.
    write_entries(result_.catalogue_end, false);
    count_losses();
    return result_;
  }

 private:
  void note(bool stored) { result_.ok = result_.ok && stored; }

  void note_horizons() {
    for (std::uint64_t i = 0; i < slots_; ++i) {
      const Slot& slot = ring_.slot(i);
      if (!slot.in_use()) continue;
      Progress progress{.stream = slot.stream.get(),
                        .flags = slot.flags.get(),
                        .horizon = slot.emitted(),
                        .floor = slot.overwritten_through.get(),
                        .run_start = 0,
                        .run_end = 0};
      // With its latest chunk gone, older events are better than none. Labels are all wanted.
      if (progress.floor >= progress.horizon || progress.flags != 0) progress.floor = 0;
      before_validating();
      if (slot.in_use() && slot.stream.get() == progress.stream) tables_.progress[i] = progress;
    }
  }

  void learn_layouts() { tables_.layouts.of(ring_); }

  void write_entries(std::uint64_t offset, bool with_sync_points) {
    format::CatalogueBuilder catalogue(out_.workspace.scratch(), out_.recording, sink_);
    result_.catalogue_end = ring_.catalogue().walk(offset, [&](const EntryLog::Entry& entry) {
      auto process = entry.tag == format::EntryTag::process && options_.excerpt
                         ? format::parse_record<format::ProcessEntry>(entry.payload)
                         : std::nullopt;
      if (process) {
        process->flags |= format::process_excerpt;
        catalogue.add(*process);
      } else {
        catalogue.add(entry.tag, entry.payload);
      }
      return true;
    });
    if (with_sync_points) {
      add_notices(ring_, catalogue);
      header_.clock.sync_points.for_each(
          [&](const format::SyncEntry& point) { catalogue.add(point); });
      if (const auto point = present_sync_point()) catalogue.add(*point);
    }
    note(catalogue.flush());
  }

  /// Events since the host's last sync point are placed best by one taken now, on the same clocks.
  [[nodiscard]] std::optional<format::SyncEntry> present_sync_point() const {
    const auto process = ring_.process();
    if (!process || process->boot.empty() || process->boot != boot_id().view()) return std::nullopt;
    const auto [first, latest] = header_.clock.sync_points.ends();
    const format::SyncEntry present = take_sync_point();
    const double rate = tick_rate(first, latest);
    const double present_rate = tick_rate(latest, present);
    const bool agrees = present_rate > rate * 0.99 && present_rate < rate * 1.01;
    return agrees ? std::optional(present) : std::nullopt;
  }

  Progress* progress_of(std::uint64_t slot, std::uint64_t stream) {
    return slot < slots_ && tables_.progress[slot].stream == stream ? &tables_.progress[slot]
                                                                    : nullptr;
  }

  /// For a stream with no horizon. It may have had its number before, while its slot was set up.
  [[nodiscard]] bool began_after_horizons(const ChunkOwner& owner) const {
    const Slot& slot = ring_.slot(owner.slot);
    return owner.stream > last_stream_ || (slot.in_use() && slot.stream.get() == owner.stream);
  }

  void write_chunk(std::uint64_t index) {
    const auto reading = read_chunk(ring_, index);
    if (!reading) return;
    const ChunkOwner& owner = reading->owner;
    Progress* const progress = progress_of(owner.slot, owner.stream);
    if (progress == nullptr && began_after_horizons(owner)) return;
    if (progress != nullptr &&
        (owner.first_sequence > progress->horizon || owner.first_sequence < progress->floor)) {
      return;
    }

    Extent start{};
    if (!options_.excerpt) {
      start = reading->state.phase() == Phase::drained ? reading->filled : reading->flushed;
    }
    if (start.bytes != reading->filled.bytes &&
        sink_.wants(owner.stream, reading->end_sequence())) {
      const auto rows = copy_rows(ring_, *reading, start, out_.workspace.rows());
      if (!rows) return;
      write_rows(reading->stream_state(start), *rows);
    }
    if (progress != nullptr && reading->end_sequence() > progress->run_end) {
      if (owner.first_sequence != progress->run_end) progress->run_start = owner.first_sequence;
      progress->run_end = reading->end_sequence();
    }
  }

  void write_rows(const format::StreamState& state, format::Bytes rows) {
    learn_layouts();
    const format::Encoded encoded =
        format::encode_events(out_.recording, state, rows, out_.layouts, out_.workspace.scratch());
    format::ByteReader head(encoded.block.subspan(sizeof(format::Frame)));
    format::get_record<format::StreamState>(head);
    now_.ticks = std::max(now_.ticks, format::get_record<format::EventsExtent>(head).max_ticks);
    if (sink_.write(encoded.block)) return;
    note(false);
    if (state.flags == 0) unwritten_ += encoded.count;
  }

  void write_kept(format::Buffer memory) {
    const auto& area = *reinterpret_cast<const KeepArea*>(memory.data());
    const format::Buffer places = memory.subspan(sizeof area);
    const std::uint64_t place_size = area.place_size.load();
    if (place_size < sizeof(KeptEvent) + format::row_header_size || place_size % 8 != 0 ||
        place_size > std::min(places.size(), format::max_chunk_size)) {
      return;
    }
    const std::uint64_t count = places.size() / place_size;
    const std::uint64_t end = area.next_ticket.load();
    const std::uint64_t start = std::max(area.unbroken_since.get(), end - std::min(end, count));
    for (std::uint64_t ticket = start; ticket < end; ++ticket) {
      write_kept_event(places.subspan(ticket % count * place_size, place_size), ticket);
    }
  }

  void write_kept_event(format::Bytes place, std::uint64_t ticket) {
    const auto& kept = *reinterpret_cast<const KeptEvent*>(place.data());
    const std::uint64_t version = 2 * (ticket + 1);
    if (kept.version.acquire() != version) return;  // Pairs with the release in keep_copy.
    const KeptEvent::Source source = kept.source.get();
    const format::Buffer row = out_.workspace.rows().first(place.size() - sizeof kept);
    optimistic_copy(row.data(), place.data() + sizeof kept, row.size());
    before_validating();
    if (kept.version.get() != version || !sink_.wants(source.stream, source.sequence + 1)) return;

    const Progress* const progress = progress_of(source.slot, source.stream);
    if (progress != nullptr &&
        (source.sequence >= progress->horizon ||
         (source.sequence >= progress->run_start && source.sequence < progress->run_end))) {
      return;
    }
    const std::size_t size = format::load<std::uint16_t>(row.data() + 2);
    write_rows({.stream = source.stream,
                .thread = source.thread,
                .first_sequence = source.sequence,
                .anchor = source.anchor},
               row.first(std::min(size, row.size())));
  }

  void write_streams() {
    learn_layouts();
    for (std::uint64_t i = 0; i < slots_; ++i) {
      const Slot& slot = ring_.slot(i);
      const Progress& progress = tables_.progress[i];
      if (progress.stream == 0) continue;
      const std::uint64_t end = std::max(progress.horizon, progress.run_end);
      if (slot.stream.get() == progress.stream) {
        note(write_stream_state(out_, ring_, slot, end, now_));
      } else {
        // The slot has been reused, but a reader must still learn how far this export went.
        note(out_.write({.stream = progress.stream, .flags = progress.flags, .first_sequence = end},
                        {}));
      }
    }
  }

  void count_losses() {
    format::CloseHead& close = result_.close;
    close = counts_so_far(ring_);
    if (options_.excerpt) {
      close.unwritten = close.write_error = 0;  // Those are the trace's troubles.
    } else {
      close.dropped +=
          static_cast<std::uint64_t>(std::max<std::int64_t>(header_.unlisted_spans.get(), 0));
      close.unwritten += unwritten_;
    }
  }

  const Ring& ring_;
  const Header& header_;
  ExportSink& sink_;
  const ExportOptions& options_;
  Tables& tables_;
  BlockWriter out_;
  std::uint64_t last_stream_;
  std::uint64_t slots_;
  Moment now_;
  std::uint64_t unwritten_ = 0;
  Exported result_;
};

}  // namespace

Exported export_ring(const Ring& ring, ExportSink& sink, const ExportOptions& options) {
  const Mapping tables(sizeof(Tables));
  const Mapping workspace(Workspace::size());
  if (!tables.ok() || !workspace.ok()) return {};
  return Exporter(ring, sink, options, tables.as<Tables>(), Workspace(workspace.memory())).run();
}

Exported export_ring(const View& view, ExportSink& sink, const ExportOptions& options) {
  const CutGuard guard(view.memory());
  const auto ring = Ring::attach(view.memory());
  return ring ? export_ring(*ring, sink, options) : Exported{};
}

}  // namespace telltale::ring
