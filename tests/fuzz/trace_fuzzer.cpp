// Any bytes as a trace. The last byte chooses how it is read, and whether checksums are first made
// right, without which few changes would get past them.
#include "fuzz/read_through.hpp"
#include "telltale/writer.hpp"
#include "trace/forge.hpp"

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t room);

namespace telltale::test {
namespace {

const ScratchFile& trace_file() {
  static const ScratchFile file("input.tell");
  return file;
}

std::string forged_seed(unsigned variant) {
  Forge forge;
  forge.begin({.flags = variant % 3, .wall_start = 9, .boot = "b"});
  forge.entry(format::SymbolEntry{1, "one"}, format::StackEntry{1, 1, "12345678"},
              format::PropertyEntry{1, "rank", "3"}, format::SettingEntry{span, 1, 2, 3},
              format::ModuleEntry{1, 2, 3, "id", "path"}, format::SyncEntry{1500, 5600, 0});
  forge.events(0, 4);
  forge.events({.stream = 1, .first_sequence = 2, .dropped = 2, .anchor = 1010},
               {{untimed, 0, 1}, {span, 1100, 2, 50}, {instant | format::row_given, 5001, 1}});
  forge.events({.stream = 2, .first_sequence = 5, .name = "two"}, {{untimed}, {span, 1700, 2, 5}});
  forge.events({.stream = 2, .flags = format::stream_open_spans, .first_sequence = 7},
               {{span | format::row_open, 1900, 1, 800}});
  forge.labels(0, {{1, 1005, 1, 0, 1, 1, 1, 0}, {2, 5300, 2, 1, 0, 0, 0, 1}});
  variant % 2 == 0 ? forge.close() : forge.close_unindexed();
  return forge.bytes;
}

/// Every type of field, in either encoding. Left unclosed, it has no index to contradict a change.
std::string written_seed(bool archive) {
  using trace::FieldType;
  trace::Writer writer(trace_file().path(), {archive});
  const auto stream = writer.add_stream(writer.add_process(), "main");
  const auto type = writer.define({"t.all",
                                   {{"a", FieldType::i8},
                                    {"b", FieldType::address},
                                    {"c", FieldType::f64},
                                    {"d", FieldType::enumeration, "", false, {{1, "one"}}},
                                    {"e", FieldType::symbol},
                                    {"f", FieldType::string},
                                    {"g", FieldType::u16, "", true}}});
  const std::array<std::uint16_t, 3> numbers{1, 500, 7};
  for (int i = 0; i < 150; ++i) {
    writer.emit(stream, type, std::int64_t{i} * i,
                {-i % 5, 4096 + 16 * i + (i % 50 == 0 ? 1 << 30 : 0), i % 2 / 3.0, i % 2, "name",
                 text_for(i % 4), std::span<const std::uint16_t>(numbers).first(i % 3)});
  }
  writer.flush();
  std::ifstream in(trace_file().path(), std::ios::binary);
  return {std::istreambuf_iterator<char>(in), {}};
}

}  // namespace
}  // namespace telltale::test

// So that a run needs no corpus to start from.
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t room, unsigned seed) {
  using namespace telltale::test;
  if (size >= sizeof(telltale::format::Frame) && seed % 1024 != 0) {
    return LLVMFuzzerMutate(data, size, room);
  }
  const unsigned variant = seed / 1024 % 8;
  std::string bytes = variant < 6 ? forged_seed(variant) : written_seed(variant == 7);
  bytes += static_cast<char>(seed >> 16);
  size = std::min(bytes.size(), room);
  std::copy_n(bytes.begin(), size, data);
  return size;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace telltale;
  if (size == 0) return 0;
  const std::uint8_t choice = data[size - 1];
  std::vector<std::uint8_t> bytes(data, data + size - 1);
  if (choice < 224) test::repair_checksums(bytes);
  trace::looks_like_trace(format::as_text(bytes));
  test::trace_file().write(format::as_text(bytes));
  try {
    test::read_through(test::trace_file().path(), choice);
  } catch (const trace::Error&) {
    return 0;  // Not a trace at all.
  }
  return 0;
}
