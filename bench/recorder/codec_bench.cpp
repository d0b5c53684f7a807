// The codec alone, with each set of kernels, on chunks that were stamped by the real counter; and
// the offline Writer. Usage: codec_bench [EVENTS]

#include <filesystem>
#include <map>
#include <utility>

#include "guest/format/events_encoder.hpp"
#include "measure.hpp"
#include "telltale/writer.hpp"
#include "trace/load/archive.hpp"
#include "workload.hpp"

namespace telltale::bench {
namespace {

using ByteVector = std::vector<std::uint8_t>;
constexpr int runs = 9;

enum TypeId : std::uint8_t { alloc_id = 1, store_id, call_id, load_id, roots_id };

std::unique_ptr<format::Layouts> make_layouts() {
  auto layouts = std::make_unique<format::Layouts>();
  const auto define = [&](TypeId id, std::initializer_list<int> fields) {
    (*layouts)[id].defined = true;
    for (const int field : fields) (*layouts)[id].add_field(static_cast<std::uint8_t>(field));
  };
  define(alloc_id, {TELLTALE_ADDRESS, TELLTALE_U32, TELLTALE_U32});
  define(store_id, {TELLTALE_ADDRESS, TELLTALE_ADDRESS});
  define(call_id, {TELLTALE_STRING, TELLTALE_I32});
  define(load_id, {TELLTALE_F64, TELLTALE_F64});
  define(roots_id, {TELLTALE_ARRAY + TELLTALE_U64});
  return layouts;
}

/// Lays out rows as the recorder does.
class Chunks {
 public:
  void alloc(std::uint64_t address, std::uint32_t size, std::uint32_t type) {
    put(alloc_id, {}, address, size, type);
  }
  void store(std::uint64_t source, std::uint64_t target) { put(store_id, {}, source, target); }
  void call(std::string_view name, std::int32_t depth) {
    put(call_id, format::as_bytes(name), static_cast<std::uint32_t>(name.size()), depth);
  }
  void load(double share, double bytes) { put(load_id, {}, share, bytes); }
  void roots(std::span<const std::uint64_t> roots) {
    put(roots_id, {reinterpret_cast<const std::uint8_t*>(roots.data()), roots.size_bytes()},
        static_cast<std::uint32_t>(roots.size_bytes()));
  }

  std::vector<ByteVector> full;
  std::size_t events = 0;  ///< In the full chunks.

 private:
  template <class... Fields>
  void put(TypeId id, format::Bytes data, Fields... fields) {
    const std::size_t size = format::row_header_size + 8 + (sizeof fields + ...) + data.size();
    if (used_ + size > chunk_.size()) {
      full.emplace_back(chunk_.data(), chunk_.data() + std::exchange(used_, 0));
      events += std::exchange(count_, 0);
    }
    std::uint8_t* out = &chunk_[used_];
    const auto append = [&](auto value) {
      format::store(std::exchange(out, out + sizeof value), value);
    };
    append(static_cast<std::uint32_t>(id | size << 16));
    append(read_counter());
    (append(fields), ...);
    std::ranges::copy(data, out);
    used_ += size;
    ++count_;
  }

  ByteVector chunk_ = ByteVector(format::max_chunk_size);
  std::size_t used_ = 0;
  std::size_t count_ = 0;
};

void decode_all(format::Bytes block, const format::Layouts& layouts,
                const format::Kernels& kernels) {
  static std::array<std::uint64_t, format::max_block_events> values;
  static trace::DecodeWorkspace workspace;
  workspace.reset();
  const auto frame = format::load<format::Frame>(block.data());
  const auto head = format::parse_events_head(head_of(frame, block));
  if (!head || !body_is_intact(frame, block)) throw trace::Error("a block is damaged");
  format::EventsDecoder decoder(*head, body_of(frame, block), workspace, kernels);
  decoder.places(true);
  decoder.ticks({values.data(), head->extent.count});
  for (format::ByteReader in(head->runs); !in.rest().empty();) {
    const auto run = format::get_record<format::Run>(in);
    const format::Layout& layout = layouts[run.tag];
    for (std::size_t i = 0; i < layout.field_count; ++i) {
      decoder.field(layout.field_types[i], {values.data(), run.count});
    }
  }
  if (!decoder.finished()) throw trace::Error("a block does not decode");
}

template <bool Mixed>
void measure_codec(std::size_t events) {
  // About as many chunks as a ring holds, gone through again and again.
  constexpr std::size_t ring_chunks = 128;
  Chunks chunks;
  for (Workload workload; chunks.full.size() < ring_chunks;)
    Mixed ? workload.next_heavy(chunks) : workload.next_allocation(chunks);
  const std::size_t rounds = events / chunks.events + 1;
  const auto nanoseconds_for = [&](const std::vector<ByteVector>& inputs, auto&& work) {
    const auto all_rounds = [&] {
      for (std::size_t i = 0; i < rounds; ++i) std::ranges::for_each(inputs, work);
    };
    return seconds_in(CLOCK_THREAD_CPUTIME_ID, all_rounds) * 1e9 /
           static_cast<double>(rounds * chunks.events);
  };
  const auto bytes_in = [&](const std::vector<ByteVector>& pieces) {
    double size = 0;
    for (const ByteVector& piece : pieces) size += static_cast<double>(piece.size());
    return size / static_cast<double>(chunks.events);
  };

  const auto layouts = make_layouts();
  alignas(64) static std::array<std::uint8_t, std::size_t{4} << 20> scratch;
  const auto encode = [&](format::Bytes rows, const format::Kernels& kernels) {
    return format::encode_events(1, {.stream = 1, .name = "main"}, rows, *layouts, scratch, kernels)
        .block;
  };
  trace::Transcoder transcoder;
  std::vector<ByteVector> plain;
  std::vector<ByteVector> archived;
  for (const ByteVector& rows : chunks.full) {
    const format::Bytes block = encode(rows, format::best_kernels());
    plain.emplace_back(block.begin(), block.end());
    const format::Bytes small = transcoder.transcode(block, trace::Encoding::archive);
    archived.emplace_back(small.begin(), small.end());
  }

  std::printf("Codec, %s\n", Mixed ? "mixed types" : "allocations");
  show("rows", bytes_in(chunks.full), "bytes");
  show("blocks", bytes_in(plain), "bytes");
  show("archived blocks", bytes_in(archived), "bytes");
  std::map<std::string, std::vector<double>> samples;
  for (int run = 0; run < runs; ++run) {  // In turn, so that a busy moment hits all alike.
    for (const format::Kernels* kernels : format::usable_kernels()) {
      const std::string name = kernels->name;
      samples["encode and checksum, " + name].push_back(
          nanoseconds_for(chunks.full, [&](format::Bytes rows) { encode(rows, *kernels); }));
      samples["verify and decode, " + name].push_back(nanoseconds_for(
          plain, [&](format::Bytes block) { decode_all(block, *layouts, *kernels); }));
    }
    samples["archive"].push_back(nanoseconds_for(plain, [&](format::Bytes block) {
      transcoder.transcode(block, trace::Encoding::archive);
    }));
    samples["verify and decode an archive"].push_back(nanoseconds_for(
        archived,
        [&](format::Bytes block) { decode_all(block, *layouts, format::best_kernels()); }));
  }
  for (const auto& [what, nanoseconds] : samples) show(what, median(nanoseconds), "ns");
}

struct WriterSink {
  trace::Writer& writer;
  trace::Writer::Stream stream;
  trace::Writer::Type alloc_type;
  trace::Time time;

  void alloc(std::uint64_t address, std::uint32_t size, std::uint32_t type) const {
    writer.emit(stream, alloc_type, time, {address, size, type});
  }
};

void write_offline(const std::string& path, std::size_t events, std::size_t processes) {
  using trace::FieldType;
  trace::Writer writer(path);
  const auto type = writer.define(
      {"vm.alloc",
       {{"address", FieldType::address}, {"size", FieldType::u32}, {"type", FieldType::u32}}});
  std::vector<trace::Writer::Stream> streams(processes);
  for (auto& stream : streams) stream = writer.add_stream(writer.add_process(), "main");
  Workload workload;
  for (std::size_t round = 0; round < events / processes; ++round) {
    for (const auto stream : streams) {
      workload.next_allocation(WriterSink{writer, stream, type, static_cast<trace::Time>(round)});
    }
  }
  writer.close();
}

void measure_writer(std::size_t events) {
  const std::string path = "codec_bench.tell";
  std::printf("Offline Writer, allocations\n");
  for (const std::size_t processes : {1U, 10000U}) {
    const double seconds = median_of(runs, [&] {
      return seconds_in(CLOCK_PROCESS_CPUTIME_ID, [&] { write_offline(path, events, processes); });
    });
    show(processes == 1 ? "one process" : "10,000 processes in turn",
         static_cast<double>(events) / seconds / 1e6, "M/CPU-second");
  }
  std::filesystem::remove(path);
}

}  // namespace
}  // namespace telltale::bench

int main(int argc, char** argv) try {
  using namespace telltale::bench;
  const std::size_t events = argc > 1 ? std::stoull(argv[1]) : 5'000'000;
  measure_codec<false>(events);
  measure_codec<true>(events);
  measure_writer(events);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "codec_bench: %s\n", error.what());
  return 1;
}
