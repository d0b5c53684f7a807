// A small sound ring with the input's changes applied, read as a tool would read it. A ring is
// mostly empty pages, so the input is a list of changes to the parts that matter.
#include "fuzz/read_through.hpp"
#include "guest/ring/access.hpp"
#include "guest/ring/invariants.hpp"
#include "trace/forge.hpp"

namespace telltale::test {
namespace {

constexpr ring::Geometry small_geometry{1024, 3, 2, 4096, 2, 1, 1024, 1};

struct [[gnu::packed]] Change {
  std::uint8_t part;
  std::uint8_t size;
  std::uint16_t offset;
  std::uint64_t value;
};

class SampleRing {
 public:
  SampleRing() {
    ring::Header& header = ring_.header();
    header.version = ring::layout_version;
    header.constants = ring_.constants();
    header.slots_used.set(2);
    header.last_stream.set(2);
    header.clock.sync_points.add({1000, 5000, 0});
    header.clock.sync_points.add({9000, 9000, 0});
    header.magic.set(ring::ring_magic);
    add_catalogue();
    add_stream(0);
    add_stream(1);
    add_kept_event();
    ring_.labels().set({1, 1000, 1, 0, 1, 0, 1, 0}, backing_);
    find_parts();
    sound_.assign(memory().begin(), memory().end());
  }

  format::Buffer with(format::Bytes changes) {
    for (const format::Buffer part : parts_) {
      std::copy_n(sound_.begin() + (part.data() - memory().data()), part.size(), part.begin());
    }
    for (; changes.size() >= sizeof(Change); changes = changes.subspan(sizeof(Change))) {
      const auto change = format::load<Change>(changes.data());
      const format::Buffer part = parts_[change.part % parts_.size()];
      const std::size_t size = std::size_t{1} << change.size % 4;
      const std::size_t offset = change.offset % (part.size() / size) * size;
      std::memcpy(&part[offset], changes.data() + offsetof(Change, value), size);
    }
    return memory();
  }

 private:
  struct alignas(64) Line {
    std::array<std::uint8_t, 64> bytes;
  };

  format::Buffer memory() {
    return {reinterpret_cast<std::uint8_t*>(lines_.data()), lines_.size() * sizeof(Line)};
  }

  void add_catalogue() {
    Forge forge;
    forge.entry(format::ProcessEntry{.flags = format::process_ring_mode, .monotonic_start = 5000},
                format::SymbolEntry{1, "one"});
    forge.types();
    for (format::Bytes rest = format::as_bytes(forge.bytes); !rest.empty();) {
      const auto frame = format::load<format::Frame>(rest.data());
      trace::for_each_entry(format::body_of(frame, rest), [&](auto tag, format::Bytes payload) {
        ring_.catalogue().append(tag, payload, backing_);
      });
      rest = rest.subspan(frame.block_size());
    }
  }

  /// With a full chunk in the pool, an open one at home and an open span.
  void add_stream(std::uint64_t index) {
    const std::string rows = Forge().pack({{instant, 2000, 1}, {span, 2100, 2, 50}, {untimed}});
    ring::Slot& slot = ring_.slot(index);
    slot.phase.set(ring::SlotPhase::live);
    slot.stream.set(index + 1);
    slot.first_sequence.set(3);
    slot.name.set("main");
    slot.cursor.position = std::uint64_t{3} << 32 | (sizeof(ring::SlotHead) + rows.size());
    for (const std::uint64_t chunk : {index, ring_.home_of(slot)}) {
      const bool full = chunk == index;
      const ring::ChunkState state{1, 0, {static_cast<std::uint32_t>(rows.size()), 3}};
      ring_.chunk(chunk).state.set(state.with(full ? ring::Phase::full : ring::Phase::open).word());
      ring_.chunk(chunk).owner.set({index, index + 1, 0, 1, 0, full ? 0U : 3U, 0, 1900});
      std::copy(rows.begin(), rows.end(), ring_.rows(chunk).begin());
    }
    const std::string open = Forge().pack({{span, 1500, 3, 0}});
    ring::SpanPlace::Row row{};
    std::copy(open.begin(), open.end(), row.begin());
    slot.spans.places[0].row.set(row);
    slot.spans.places[0].state.set(TELLTALE_PLACE_OPEN);
  }

  void add_kept_event() {
    const format::Buffer memory = ring_.keep_area(0);
    auto& area = *reinterpret_cast<ring::KeepArea*>(memory.data());
    auto& kept = *reinterpret_cast<ring::KeptEvent*>(memory.data() + sizeof area);
    ring_.header().keep_areas_used.set(1);
    area.place_size.set(96);
    area.next_ticket.set(1);
    kept.version.set(2);
    kept.source.set({9, 4, 0, 1, 1});
    const std::string row = Forge().pack({{instant, 1200, 1}});
    std::copy(row.begin(), row.end(), memory.data() + sizeof area + sizeof kept);
  }

  void find_parts() {
    const auto add = [&](void* start, std::size_t size) {
      parts_.emplace_back(static_cast<std::uint8_t*>(start), size);
    };
    ring::Header& header = ring_.header();
    add(&header, 128);
    const auto address = [](const auto& part) { return reinterpret_cast<std::uintptr_t>(&part); };
    add(&header.hand, address(header.unreached) - address(header.hand) + 64);
    add(&header.clock.sync_points, 256);
    add(&ring_.meter_cell(0), 2 * sizeof(ring::MeterCell));
    add(&ring_.chunk(0), small_geometry.chunk_count * sizeof(ring::Chunk));
    add(&ring_.slot(0), 64);
    add(ring_.slot(0).spans.places.data(), 640);
    add(&ring_.slot(0).phase, 192);
    add(&ring_.slot(0).home, sizeof(ring::Chunk) + 128);
    add(&ring_.slot(1), ring::slot_size);
    add(ring_.rows(0).data(), 128);
    add(ring_.catalogue().at(0).payload.data() - 8, 384);
    add(ring_.keep_area(0).data(), 256);
    const std::size_t labels =
        format::round_up(ring::LabelTable::size_for(1), ring::part_alignment);
    add(ring_.keep_area(0).data() - labels, 65536);
  }

  std::vector<Line> lines_ = std::vector<Line>(ring::Ring::size_for(small_geometry) / sizeof(Line));
  ring::Ring ring_{memory(), {small_geometry, 7, 1, format::process_ring_mode, {}}};
  ring::Backing backing_;
  std::vector<format::Buffer> parts_;
  std::vector<std::uint8_t> sound_;
};

class Collector final : public ring::ExportSink {
 public:
  bool write(format::Bytes block) override {
    const auto frame = format::peek_frame(block);
    require(frame && format::head_is_intact(*frame, block) && format::body_is_intact(*frame, block),
            "every exported block is intact");
    bytes += format::as_text(block);
    return true;
  }

  std::string bytes;
};

}  // namespace
}  // namespace telltale::test

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace telltale;
  static test::SampleRing sample;
  static const test::ScratchFile file("ring.tell");
  const auto view = ring::View::of(sample.with({data, size}));
  test::require(view || size != 0, "the sample is a ring");
  if (!view) return 0;
  test::require(view->process() || size != 0, "the sample has a process");
  ring::for_each_type(
      *view, [](const format::TypeEntry& type, bool, void*) { ring::pattern_matches("t.*", type); },
      nullptr);

  const bool is_sound =
      ring::broken_invariant(ring::Ring::attach(view->memory()).value()) == nullptr;
  test::require(is_sound || size >= sizeof(test::Change), "the sample keeps the invariants");

  const std::uint8_t choice = size == 0 ? 0 : data[size - 1];
  test::Collector collector;
  ring::export_ring(*view, collector, {.excerpt = choice < 128});
  if (collector.bytes.empty()) return 0;
  file.write(collector.bytes);
  test::require(size != 0 || trace::Reader(file.path()).totals().events == 15,
                "the sample's events are read");
  test::read_through(file.path(), choice);
  return 0;
}
