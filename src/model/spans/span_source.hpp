// Every stream's spans, from the last to end to the first, with their names.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "model/key_index.hpp"
#include "model/roles.hpp"

namespace telltale::model {

/// A span's name is its field `name`, if it has one with text in it, and otherwise its type's.
struct SpanName {
  std::string type;
  std::string name;
  trace::TypeId type_id = 0;  ///< The lowest that gave this name.

  bool operator<(const SpanName& other) const {
    return std::tie(type, name) < std::tie(other.type, other.name);
  }
};

/// Where a span keeps its name.
struct NameField {
  std::size_t place = 0;
  bool is_symbol = false;

  static std::optional<NameField> of(const trace::EventType& type);
  [[nodiscard]] std::string_view text(const trace::Reader& reader,
                                      const trace::Event& event) const {
    return is_symbol ? reader.symbol(event.process(), event.unsigned_at(place)).value_or("")
                     : event.bytes_at(place);
  }
};

struct Span {
  Time start = 0;
  Time end = 0;
  std::uint32_t name = 0;  ///< In `SpanSource::names`.
  Role role = Role::none;
  bool open = false;
};

class SpanSource {
 public:
  /// Spans are cut to the window. The types are by default `Roles::span_types`.
  explicit SpanSource(const trace::Reader& reader, Time from = -time_limit, Time to = time_limit,
                      const std::optional<std::vector<trace::TypeId>>& types = {});

  /// Goes on with these streams alone, and keeps the names.
  void restart(std::vector<StreamId> streams);

  /// Some spans of `stream()`, by rising end; the stream's next ones end no later. May be empty.
  std::optional<std::span<const Span>> next();
  [[nodiscard]] StreamId stream() const { return stream_; }
  [[nodiscard]] double progress() const { return cursor_ ? cursor_->progress() : 0; }
  /// Grows as spans are read.
  [[nodiscard]] const std::vector<SpanName>& names() const { return names_; }

 private:
  void take(const trace::Batch& batch);
  void put_in_order();
  std::uint32_t name_of(trace::TypeId type, std::string_view text);
  std::uint32_t name_of_symbol(const trace::Batch& batch, std::uint64_t symbol);

  const trace::Reader& reader_;
  Roles roles_;
  Time from_;
  Time to_;
  trace::Filter filter_;
  std::optional<trace::BatchCursor> cursor_;  ///< Made when it is first needed.
  const trace::Batch* batch_ = nullptr;       ///< The first not yet taken.
  StreamId stream_ = no_stream;

  std::vector<SpanName> names_;
  std::map<SpanName, std::uint32_t> name_ids_;
  ProcessId process_ = 0;
  KeyIndex symbols_;  ///< Of `process_`, by type and symbol.
  std::vector<std::uint32_t> symbol_names_;

  std::vector<std::uint32_t> by_sequence_;  ///< Places in `taken_`, which is one block.
  std::vector<Span> taken_;
  std::vector<std::uint64_t> sequences_;
  std::vector<Span> spans_;
  std::vector<Span> held_;  ///< Those that spans yet to come may end after.
};

}  // namespace telltale::model
