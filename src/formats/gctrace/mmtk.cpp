// MMTk's GCTrace, as Jikes RVM prints it among the program's own output. It has no roots, so its
// deaths are taken as it states them.
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "formats/common/import.hpp"
#include "formats/common/input/words.hpp"
#include "formats/gctrace/heap_writer.hpp"
#include "formats/gctrace/records.hpp"

namespace telltale::import::gctrace {
namespace {

/// Ids and death times both count words. This turns them into the bytes that the file's records
/// add up to, which differ by the objects that have no record.
class WordClock {
 public:
  void allocate(std::uint64_t id, std::uint64_t size, std::uint64_t word_size) {
    word_size_ = word_size;
    if (word_size == 4 && (next_id_ & low_half) > id + (low_half >> 1)) next_id_ += low_half + 1;
    const std::uint64_t whole_id = word_size == 4 ? (next_id_ & ~low_half) + id : id;
    if (born(whole_id) != bytes_) runs_[whole_id] = bytes_;
    bytes_ += size;
    next_id_ = whole_id + size / word_size;
  }

  /// The bytes allocated since the object `id` died at `time`. Negative if that is still to come.
  [[nodiscard]] std::int64_t since_death(std::uint64_t id, std::uint64_t time) const {
    constexpr std::uint64_t longest = std::uint64_t{1} << 58;
    id = unwrapped(id);
    time = std::max(id, unwrapped(time));
    const std::uint64_t died = born(id).value_or(0) + std::min(time - id, longest) * word_size_;
    return static_cast<std::int64_t>(bytes_ - died);
  }

 private:
  static constexpr std::uint64_t low_half = 0xffffffff;

  /// A 32-bit count wraps; it stands for the latest that it can.
  [[nodiscard]] std::uint64_t unwrapped(std::uint64_t count) const {
    if (word_size_ != 4 || next_id_ <= low_half) return count;
    return next_id_ - ((next_id_ - count) & low_half);
  }

  [[nodiscard]] std::optional<std::uint64_t> born(std::uint64_t id) const {
    auto run = runs_.upper_bound(id);
    if (run == runs_.begin()) return std::nullopt;
    --run;
    return run->second + (id - run->first) * word_size_;
  }

  std::uint64_t word_size_ = 8;
  std::uint64_t next_id_ = 0;
  std::uint64_t bytes_ = 0;
  std::map<std::uint64_t, std::uint64_t> runs_;  ///< The first id of each unbroken run, and when.
};

/// Whether a record's tag and first field stand somewhere in a line that is not a whole record.
bool has_part_of_record(std::string_view line) {
  constexpr std::size_t digits = 8;
  for (std::size_t at = 0; (at = line.find(" 0x", at + 1)) != std::string_view::npos;) {
    std::uint64_t unused = 0;
    const std::string_view field = line.substr(at + 3, digits);
    const bool is_field = field.size() == digits && Words(field).hex(unused);
    const bool after_tag =
        std::string_view("AaIiBTUSD").find(line[at - 1]) != std::string_view::npos;
    if (after_tag && (is_field || at == 1)) return true;
  }
  return false;
}

class MmtkImport {
 public:
  MmtkImport(const File& file, trace::Writer& writer)
      : lines_(file), out_(file, "gctrace", "reported", writer) {}

  void run() {
    bool has_records = false;
    while (lines_.next()) {
      const std::string_view line = trimmed(lines_.text());
      if (is_empty_line(line) || take_site(line)) continue;
      if (const auto record = parse_mmtk(line); record && suits_word_size(*record)) {
        has_records = true;
        write(*record);
      } else if (has_part_of_record(line)) {
        out_.warnings().damage(lines_.where(), "a record is cut short or mixed with other output");
      } else {
        other_.add([&] { return lines_.where(); });
      }
    }
    write_allocation(0);
    if (!has_records && other_.count != 0) {
      throw trace::Error(lines_.source().name() +
                         ": it has no record of MMTk's GCTrace, which is what the format 'gctrace' "
                         "means; Go's GODEBUG=gctrace=1 is 'go-gctrace'");
    }
    out_.warnings().other_lines(other_);
    out_.finish(lines_);
  }

 private:
  struct Origin {
    std::uint32_t site = 0;
    std::uint32_t type = 0;
  };

  /// An allocation waits for the next record, which may give its type.
  struct Allocation {
    MmtkRecord record;
    std::uint64_t line = 0;
    Origin origin;
  };

  /// `0xSITE->[0xMETHOD]CLASS:NAME:0xBCI`, a tab and the type.
  bool take_site(std::string_view line) {
    constexpr std::size_t arrow = 10;
    constexpr std::size_t place = 24;
    if (!line.starts_with("0x") || line.size() <= place || line.substr(arrow, 5) != "->[0x") {
      return false;
    }
    const std::size_t gap = line.find_last_of(" \t");
    if (gap == std::string_view::npos || gap < place || line[place - 1] != ']') return false;
    origin_ = {out_.symbol(trimmed(line.substr(place, gap - place))),
               out_.symbol(line.substr(gap + 1))};
    return true;
  }

  bool suits_word_size(const MmtkRecord& record) {
    if (word_size_ == 0 && record.word_size != 0) {
      word_size_ = record.word_size;
      out_.set_property("heap.word_size", std::to_string(word_size_));
    }
    return record.word_size == 0 || record.word_size == word_size_;
  }

  void write(const MmtkRecord& record) {
    const auto& [first, second, third, thread] = record.fields;
    write_allocation(record.tag == 'T' && waiting_ && waiting_->record.fields[0] == first ? second
                                                                                          : 0);
    out_.at(lines_.number(), 0);
    switch (record.tag) {
      case 'B':
        clock_.allocate(first, 0, word_size_);
        return out_.emit(heap::Permanent{first, second, 0, 0, TELLTALE_HEAP_BOOT});
      case 'T':
        return out_.emit(heap::StoreClass{first, second});
      case 'U':
        return out_.emit(heap::Store{first, static_cast<std::uint32_t>(second), third});
      case 'S':
        return out_.emit(heap::StoreStatic{first, second});
      case 'D':
        return out_.emit(heap::Death{first, clock_.since_death(first, second)});
      case '[':
        return out_.emit(heap::CollectionBegin{});
      case ']':
        return out_.emit(heap::CollectionEnd{.complete = false});
      default:
        waiting_ = {record, lines_.number(), std::exchange(origin_, {})};
    }
  }

  void write_allocation(std::uint64_t tib) {
    if (!waiting_) return;
    const auto [record, line, origin] = *waiting_;
    waiting_.reset();
    const std::uint64_t id = record.fields[0];
    const std::uint64_t size = record.fields[1];
    const std::uint32_t type = type_of(tib, origin.type);
    clock_.allocate(id, size, word_size_);
    out_.at(line, 0);
    if (record.tag == 'A' || record.tag == 'I') out_.emit(heap::Exact{});
    if (record.tag == 'A' || record.tag == 'a') {
      out_.emit(heap::Alloc{id, size, type, origin.site});
    } else {
      out_.emit(heap::Permanent{id, size, type, origin.site, TELLTALE_HEAP_IMMORTAL});
    }
  }

  /// Objects with one type pointer have one type, whether or not each had a site line.
  std::uint32_t type_of(std::uint64_t tib, std::uint32_t named) {
    if (tib == 0) return named;
    std::uint32_t& type = types_[tib];
    if (named != 0) type = named;
    if (type == 0) type = out_.symbol(fmt::format("tib {:#x}", tib));
    return type;
  }

  Lines lines_;
  HeapWriter out_;
  std::uint64_t word_size_ = 0;
  WordClock clock_;
  Origin origin_;  ///< Of the next allocation.
  std::optional<Allocation> waiting_;
  std::unordered_map<std::uint64_t, std::uint32_t> types_;  ///< By type pointer.
  Tally other_;
};

}  // namespace

extern const Format mmtk_format{
    "gctrace", "MMTk GCTrace from Jikes RVM",
    [](const File&, std::string_view head) { return dialect_of(head) == Dialect::mmtk; },
    [](const File& file, const Options&, trace::Writer& writer) {
      MmtkImport(file, writer).run();
    }};

}  // namespace telltale::import::gctrace
