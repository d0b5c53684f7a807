// What the processors of one run share, in either format: names, and what is missing.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "formats/charm/file_set.hpp"
#include "formats/charm/sts.hpp"
#include "formats/common/output.hpp"
#include "formats/common/warnings.hpp"

namespace telltale::import::charm {

enum class Named : std::uint8_t { entry, event, stat, function };

class Run {
 public:
  /// Drops the set's empty logs, and throws if none is left.
  Run(FileSet set, trace::Writer& writer);

  [[nodiscard]] trace::Writer& writer() const { return writer_; }
  [[nodiscard]] const FileSet& set() const { return set_; }
  [[nodiscard]] const Sts& sts() const { return sts_; }

  /// The name of an entry method, a user event and so on, as a symbol.
  std::uint32_t name(Named what, std::int64_t id) {
    // Nearly every record has an id, and nearly every id is small.
    auto& symbols = symbols_[static_cast<std::size_t>(what)];
    if (id < 0 || id >= std::ssize(symbols)) return intern_name(what, id);
    return symbols[id] != 0 ? symbols[id] : symbols[id] = intern_name(what, id);
  }

  /// A process, whose rank is the processor's number.
  trace::Writer::Process add_processor(std::int32_t processor);
  void saw_time(trace::Time time) { first_time_ = std::min(first_time_, time); }

  // What concerns the whole run is kept with its first processor, so these need one.
  [[nodiscard]] Warnings warnings() const { return {writer_, first_process_}; }
  void set_property(std::string_view key, std::string_view value) const;
  /// `processors` is how many the run had, if that is known.
  void finish(std::optional<std::int32_t> processors);

 private:
  [[nodiscard]] std::uint32_t intern_name(Named what, std::int64_t id) const;
  [[nodiscard]] std::string setting(const std::string& key) const;

  trace::Writer& writer_;
  FileSet set_;
  Sts sts_;
  std::array<std::array<std::uint32_t, 4096>, 4> symbols_{};
  trace::Writer::Process first_process_{};
  trace::Time first_time_ = max_time;
};

}  // namespace telltale::import::charm
