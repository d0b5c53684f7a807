// GarCoSim's TraceFileSim. It has every root and no deaths, so Merlin computes them.
#include <fmt/core.h>

#include <filesystem>

#include "formats/common/import.hpp"
#include "formats/common/input/words.hpp"
#include "formats/gctrace/heap_writer.hpp"
#include "formats/gctrace/records.hpp"

namespace telltale::import::gctrace {
namespace {

class GarcosimImport {
 public:
  GarcosimImport(const File& file, trace::Writer& writer)
      : lines_(file), out_(file, "garcosim", "exact", writer) {
    read_class_names(file.name);
  }

  void run() {
    while (lines_.next()) {
      if (is_empty_line(lines_.text())) continue;
      const std::optional<GarcosimRecord> record = parse_garcosim(lines_.text());
      if (!record) {
        unknown_.add([&] { return lines_.where() + ": skipped a line with an unknown operation"; });
      } else if (!record->fault.empty()) {
        out_.warnings().damage(lines_.where(), record->fault);
      } else {
        out_.at(lines_.number(), record->values[thread]);
        write(*record);
      }
    }
    out_.warnings().skipped(unknown_);
    out_.warnings().skipped(unmatched_);
    out_.finish(lines_);
  }

 private:
  using enum GarcosimRecord::Attribute;

  /// From NAME.cls, if that is beside NAME.trace or NAME.trace.gz.
  void read_class_names(std::filesystem::path path) {
    if (path.extension() == ".gz" || path.extension() == ".zst") path.replace_extension();
    std::error_code absent;
    if (!is_regular_file(path.replace_extension(".cls"), absent)) return;
    Lines lines(open_file(path));
    while (lines.next()) {
      const std::string_view line = trimmed(lines.text());
      const std::size_t last_blank = line.find_last_of(" \t");
      std::uint64_t id = 0;
      if (line.starts_with('C') && last_blank != std::string_view::npos &&
          Words(line.substr(1)).decimal(id)) {
        classes_[id] = out_.symbol(line.substr(last_blank + 1));
      }
    }
  }

  std::uint32_t type_of(const GarcosimRecord& record) {
    if (!record.has(class_id)) return 0;
    std::uint32_t& symbol = classes_[record.values[class_id]];
    if (symbol == 0) symbol = out_.symbol(fmt::format("C{}", record.values[class_id]));
    return symbol;
  }

  void write(const GarcosimRecord& record) {
    const auto& values = record.values;
    switch (record.operation) {
      case 'a':
        return out_.emit(heap::Alloc{values[object], values[size], type_of(record)});
      case '+':
        ++roots_[values[thread]][values[object]];
        return out_.emit(heap::RootAdd{values[object]});
      case '-':
        return remove_root(roots_[values[thread]], values[object]);
      case 'w':
        return out_.emit(heap::StoreElement{
            values[parent], static_cast<std::uint32_t>(values[slot]), values[object]});
      case 'c':
        return out_.emit(
            heap::StoreStatic{values[class_id] << 32 | values[offset], values[object]});
      case 'x':
        return values[lock] == 1 ? out_.emit(heap::AtomicBegin{}) : out_.emit(heap::AtomicEnd{});
      default:
        if (const std::uint64_t used = values[record.has(parent) ? parent : object]) {
          out_.emit(heap::Use{used});
        }
    }
  }

  using Roots = std::unordered_map<std::uint64_t, std::uint64_t>;

  void remove_root(Roots& roots, std::uint64_t id) {
    const auto found = roots.find(id);
    if (found == roots.end()) {
      return unmatched_.add([&] {
        return lines_.where() + ": skipped the removal of a root that its thread did not have";
      });
    }
    if (--found->second == 0) roots.erase(found);
    out_.emit(heap::RootRemove{id});
  }

  Lines lines_;
  HeapWriter out_;
  std::unordered_map<std::uint64_t, std::uint32_t> classes_;
  std::unordered_map<std::uint64_t, Roots> roots_;  ///< By thread.
  Tally unknown_;
  Tally unmatched_;
};

}  // namespace

extern const Format garcosim_format{
    "garcosim", "GarCoSim TraceFileSim trace",
    [](const File&, std::string_view head) { return dialect_of(head) == Dialect::garcosim; },
    [](const File& file, const Options&, trace::Writer& writer) {
      GarcosimImport(file, writer).run();
    }};

}  // namespace telltale::import::gctrace
