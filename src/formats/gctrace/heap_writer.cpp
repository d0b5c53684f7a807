#include "formats/gctrace/heap_writer.hpp"

#include <fmt/core.h>

#include "formats/common/input/words.hpp"

namespace telltale::import::gctrace {

HeapWriter::HeapWriter(const File& file, std::string_view format, std::string_view deaths,
                       trace::Writer& writer)
    : output_{writer},
      process_(writer.add_process({.command = file.name})),
      warnings_(writer, process_),
      format_(format) {
  output_.declare<heap::Alloc, heap::Permanent, heap::Death, heap::CollectionBegin,
                  heap::CollectionEnd, heap::Store, heap::StoreElement, heap::StoreClass,
                  heap::StoreStatic, heap::Use, heap::RootAdd, heap::RootRemove, heap::Exact,
                  heap::AtomicBegin, heap::AtomicEnd>();
  set_property("heap.format", format);
  set_property("heap.deaths", deaths);
}

void HeapWriter::at(std::uint64_t line, std::uint64_t thread) {
  line_ = static_cast<trace::Time>(line);
  if (thread == thread_ && !streams_.empty()) return;
  const auto [entry, is_new] = streams_.try_emplace(thread);
  if (is_new) entry->second = output_.writer.add_stream(process_, fmt::format("thread {}", thread));
  thread_ = thread;
  output_.stream = entry->second;
}

void HeapWriter::finish(const Lines& lines) {
  if (streams_.empty()) {
    throw trace::Error(
        fmt::format("{}: no line is a record of the format {}", lines.source().name(), format_));
  }
  warnings_.finish(lines.source());
}

bool is_empty_line(std::string_view line) {
  line = trimmed(line);
  return line.empty() || line[0] == '#' || line[0] == '%';
}

}  // namespace telltale::import::gctrace
