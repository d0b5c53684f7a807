// Elephant Tracks 1 and 3. Neither has all roots, so deaths are taken as stated. Version 1 writes
// each where it happened. Version 3 gives it a time in method entries and exits, and may write it
// anywhere, so a first pass gathers those.
#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "formats/common/import.hpp"
#include "formats/common/input/words.hpp"
#include "formats/gctrace/heap_writer.hpp"
#include "formats/gctrace/records.hpp"

namespace telltale::import::gctrace {
namespace {

class TimedDeaths {
 public:
  TimedDeaths() = default;
  explicit TimedDeaths(const File& file) {
    for (Lines lines(file); lines.next();) {
      if (!trimmed(lines.text()).starts_with('D')) continue;
      if (const auto record = parse_elephant(lines.text(), Dialect::et3)) {
        deaths_.push_back({record->fields[2], record->fields[0]});
      }
    }
    std::sort(deaths_.begin(), deaths_.end());
  }

  void allocated(std::uint64_t id, std::uint64_t size) {
    since_tick_ += size;
    if (next_ < deaths_.size() && deaths_[next_].first <= clock_) ends_[id] = since_tick_;
  }

  /// A death comes after all the records of its tick, which may still mention the object. It is
  /// dated to the tick itself, or to the object's allocation if that was later.
  void end_tick(HeapWriter& out) {
    for (; next_ < deaths_.size() && deaths_[next_].first <= clock_; ++next_) {
      const std::uint64_t id = deaths_[next_].second;
      const auto end = ends_.find(id);
      const std::uint64_t late = since_tick_ - (end == ends_.end() ? 0 : end->second);
      out.emit(heap::Death{id, static_cast<std::int64_t>(late)});
    }
    if (!ends_.empty()) ends_ = Ends();
    since_tick_ = 0;
    ++clock_;
  }

  void end_file(HeapWriter& out) {
    end_tick(out);
    clock_ = ~std::uint64_t{0};
    end_tick(out);
  }

 private:
  using Ends = std::unordered_map<std::uint64_t, std::uint64_t>;

  std::vector<std::pair<std::uint64_t, std::uint64_t>> deaths_;  ///< Time and id.
  std::size_t next_ = 0;
  std::uint64_t clock_ = 0;
  std::uint64_t since_tick_ = 0;  ///< Bytes.
  Ends ends_;                     ///< Of this tick's objects, on that scale.
};

trace::EventType method_event(const char* name, const char* description) {
  return {.name = name, .fields = {{.name = "method"}}, .description = description};
}

class ElephantImport {
 public:
  ElephantImport(const File& file, Dialect dialect, trace::Writer& writer)
      : dialect_(dialect),
        deaths_(dialect == Dialect::et3 ? TimedDeaths(file) : TimedDeaths()),
        lines_(file),
        out_(file, dialect == Dialect::et3 ? "et3" : "et1", "reported", writer),
        entry_(writer.define(method_event("elephant_tracks.entry", "A method was entered"))),
        exit_(writer.define(method_event("elephant_tracks.exit", "A method returned or threw"))) {}

  void run() {
    while (lines_.next()) {
      if (is_empty_line(lines_.text())) continue;
      if (const auto record = parse_elephant(lines_.text(), dialect_)) {
        write(*record);
      } else {
        out_.warnings().damage(lines_.where(), dialect_ == Dialect::et3
                                                   ? "not a record of Elephant Tracks 3"
                                                   : "not a record of Elephant Tracks 1");
      }
    }
    if (started_) deaths_.end_file(out_);
    out_.finish(lines_);
  }

 private:
  void write(const ElephantRecord& record) {
    const auto& fields = record.fields;
    if (!started_) out_.at(lines_.number(), thread_of(record));
    started_ = true;
    if (record.tag == 'C' || (record.tag == 'D' && dialect_ == Dialect::et3)) return;
    if (record.tag == 'M' || record.tag == 'E') deaths_.end_tick(out_);
    out_.at(lines_.number(), thread_of(record));
    switch (record.tag) {
      case 'M':
        out_.emit(entry_, fields[0]);
        return use(fields[1]);
      case 'E':
      case 'X':
        return out_.emit(exit_, fields[0]);
      case 'T':
      case 'H':
        return use(fields[2]);
      case 'R':
      case 'W':
        return use(fields[0]);
      case 'D':
        return out_.emit(heap::Death{fields[0]});
      case 'U':
        if (dialect_ == Dialect::et3) return store(fields[0], fields[2], fields[1]);
        return store(fields[1], record.count == 5 ? fields[3] : 0, fields[2]);
      default:
        return allocate(record);
    }
  }

  [[nodiscard]] std::uint64_t thread_of(const ElephantRecord& record) const {
    if (record.tag == 'C') return 0;
    return record.fields[record.tag == 'D' ? 1 : record.count - 1];
  }

  void allocate(const ElephantRecord& record) {
    const std::uint64_t id = record.fields[0];
    const std::uint64_t size = record.fields[1];
    const std::uint32_t type = out_.symbol(record.type);
    const std::uint32_t site = out_.symbol(record.site);
    if (record.tag == 'I') {
      out_.emit(heap::Permanent{id, size, type, site, TELLTALE_HEAP_BOOT});
      return;
    }
    out_.emit(heap::Alloc{id, size, type, site});
    deaths_.allocated(id, size);
  }

  void store(std::uint64_t object, std::uint64_t field, std::uint64_t target) {
    if (object == 0) return out_.emit(heap::StoreStatic{field, target});
    out_.emit(heap::Store{object, static_cast<std::uint32_t>(field), target});
  }

  void use(std::uint64_t object) {
    if (object != 0) out_.emit(heap::Use{object});
  }

  Dialect dialect_;
  TimedDeaths deaths_;
  Lines lines_;
  HeapWriter out_;
  trace::Writer::Type entry_;
  trace::Writer::Type exit_;
  bool started_ = false;  ///< There is a stream for deaths to go to.
};

}  // namespace

extern const Format et1_format{
    "et1", "Elephant Tracks 1 trace",
    [](const File&, std::string_view head) { return dialect_of(head) == Dialect::et1; },
    [](const File& file, const Options&, trace::Writer& writer) {
      ElephantImport(file, Dialect::et1, writer).run();
    }};

extern const Format et3_format{
    "et3", "Elephant Tracks 3 trace",
    [](const File&, std::string_view head) { return dialect_of(head) == Dialect::et3; },
    [](const File& file, const Options&, trace::Writer& writer) {
      ElephantImport(file, Dialect::et3, writer).run();
    }};

}  // namespace telltale::import::gctrace
