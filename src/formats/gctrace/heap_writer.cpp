#include "formats/gctrace/heap_writer.hpp"

#include <fmt/core.h>

#include "formats/common/input/words.hpp"
#include "telltale/definition.hpp"
#include "telltale/heap.h"

namespace telltale::import::gctrace {

HeapTypes::HeapTypes(trace::Writer& writer)
    : alloc(writer.define(trace::event_type(telltale_heap_alloc_type))),
      permanent(writer.define(trace::event_type(telltale_heap_permanent_type))),
      death(writer.define(trace::event_type(telltale_heap_death_type))),
      collection_begin(writer.define(trace::event_type(telltale_heap_collection_begin_type))),
      collection_end(writer.define(trace::event_type(telltale_heap_collection_end_type))),
      store(writer.define(trace::event_type(telltale_heap_store_type))),
      store_element(writer.define(trace::event_type(telltale_heap_store_element_type))),
      store_class(writer.define(trace::event_type(telltale_heap_store_class_type))),
      store_static(writer.define(trace::event_type(telltale_heap_store_static_type))),
      use(writer.define(trace::event_type(telltale_heap_use_type))),
      root_add(writer.define(trace::event_type(telltale_heap_root_add_type))),
      root_remove(writer.define(trace::event_type(telltale_heap_root_remove_type))),
      exact(writer.define(trace::event_type(telltale_heap_exact_type))),
      atomic_begin(writer.define(trace::event_type(telltale_heap_atomic_begin_type))),
      atomic_end(writer.define(trace::event_type(telltale_heap_atomic_end_type))) {}

void Skipped::tell(Warnings& warnings, std::string_view what) const {
  if (count_ != 0) warnings.remark(fmt::format("{}: skipped {} ({} in all)", first_, what, count_));
}

HeapWriter::HeapWriter(const File& file, std::string_view format, std::string_view deaths,
                       trace::Writer& writer)
    : writer_(writer),
      process_(writer.add_process({.command = file.name})),
      warnings_(writer, process_),
      types_(writer),
      format_(format) {
  set_property("heap.format", format);
  set_property("heap.deaths", deaths);
}

void HeapWriter::at(std::uint64_t line, std::uint64_t thread) {
  line_ = static_cast<trace::Time>(line);
  if (thread == thread_ && !streams_.empty()) return;
  const auto [entry, is_new] = streams_.try_emplace(thread);
  if (is_new) entry->second = writer_.add_stream(process_, fmt::format("thread {}", thread));
  thread_ = thread;
  stream_ = entry->second;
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
