// Makes a trace offline, from times and values that the caller supplies. For importers, generators
// and tests; a running program uses telltale.hpp. Link with telltale::trace.
#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "telltale/model.hpp"

namespace telltale::trace {

/// One field's value. Numbers are converted to the field's type; text is not copied.
class Value {
 public:
  enum class Sort : std::uint8_t { integer, real, bytes };

  // NOLINTBEGIN(google-explicit-constructor): values are written as plain lists.
  template <std::integral T>
  Value(T number) : bits_(static_cast<std::uint64_t>(number)) {}
  Value(double number) : bits_(std::bit_cast<std::uint64_t>(number)), sort_(Sort::real) {}
  /// For a string or bytes field, or a symbol field, which interns it.
  Value(std::string_view text) : bits_(text.size()), data_(text.data()), sort_(Sort::bytes) {}
  Value(const char* text) : Value(std::string_view(text)) {}
  Value(const std::string& text) : Value(std::string_view(text)) {}
  /// For an array field of exactly this element type.
  template <class T>
  Value(std::span<const T> numbers)
      : bits_(numbers.size_bytes()), data_(numbers.data()), sort_(Sort::bytes) {}
  // NOLINTEND(google-explicit-constructor)

  [[nodiscard]] Sort sort() const { return sort_; }
  [[nodiscard]] std::uint64_t bits() const { return bits_; }
  [[nodiscard]] std::string_view bytes() const { return {static_cast<const char*>(data_), bits_}; }

 private:
  std::uint64_t bits_;
  const void* data_ = nullptr;
  Sort sort_ = Sort::integer;
};

struct WriterOptions {
  bool archive = false;  ///< Compress columns with zstd: smaller and slower.
  bool whole = false;    ///< The file appears only at `close`, and until then any old one stays.
};

struct ProcessOptions {
  std::string command = {};
  std::string host = {};
  std::int64_t pid = 0;
  /// Nanoseconds since 1970 at time 0. With 0 (unknown) a reader gives times back unshifted.
  std::int64_t wall_start = 0;
  /// For times that are a machine's monotonic clock: its boot id, and its reading at `wall_start`.
  std::string boot = {};
  std::int64_t monotonic_start = 0;
};

/// Every function throws `Error` for a failed write or an argument that does not fit. Memory is
/// bounded however many streams and events there are. Use from one thread at a time.
class Writer {
 public:
  enum class Process : std::uint32_t {};
  enum class Stream : std::uint32_t {};
  enum class Type : std::uint32_t {};

  /// Creates or replaces `path`.
  explicit Writer(const std::string& path, const WriterOptions& options = {});
  Writer(Writer&&) noexcept;
  Writer& operator=(Writer&&) noexcept;
  /// Without `close`, leaves what was flushed as an incomplete trace.
  ~Writer();

  Process add_process(const ProcessOptions& options = {});
  Stream add_stream(Process process, std::string_view name, std::int64_t thread = 0);
  void rename(Stream stream, std::string_view name);
  /// Types and symbols serve every process of this writer. The same definition gives the same id.
  Type define(const EventType& type);
  std::uint32_t symbol(std::string_view text);
  std::uint32_t stack(const Stack& stack);
  void add_module(Process process, const Module& module);
  /// The property `rank` gives the process its rank.
  void set_property(Process process, std::string_view key, std::string_view value);

  /// Times may run backwards. An untimed type is stored with the time given.
  void emit(Stream stream, Type type, Time time, std::span<const Value> values);
  void emit(Stream stream, Type type, Time time, std::initializer_list<Value> values = {}) {
    emit(stream, type, time, std::span(values.begin(), values.size()));
  }
  /// A faster `emit` for a type with only numbers, addresses and enumerations. `fields` holds the
  /// values end to end, each little-endian and as wide as its field.
  void emit_packed(Stream stream, Type type, Time time, std::string_view fields);
  /// `open` marks a span that was never seen to end; `duration` is then how long it was seen.
  void emit_span(Stream stream, Type type, Time start, Time duration, std::span<const Value> values,
                 bool open = false);
  void emit_span(Stream stream, Type type, Time start, Time duration,
                 std::initializer_list<Value> values = {}, bool open = false) {
    emit_span(stream, type, start, duration, std::span(values.begin(), values.size()), open);
  }

  /// A label holds from `time`, inclusive, until the address's next one. Empty text removes it.
  void label(Process process, Time time, std::uint64_t address, std::string_view text);
  void move_label(Process process, Time time, std::uint64_t from, std::uint64_t to);

  /// Counts events that the source lost at this place in the stream.
  void add_lost(Stream stream, std::uint64_t events);
  /// Says what the trace lacks. Every report that depends on the subject shows it.
  void declare(Process process, const Declaration& declaration);
  /// Stores a warning that every reader of the trace shows. `incomplete` says that data is missing.
  void warn(Process process, std::string_view text, bool incomplete = false);

  /// Makes everything so far readable.
  void flush();
  void close();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace telltale::trace
