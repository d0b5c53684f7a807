// Reads traces as batches of columns or as events in order. Link with telltale::trace.
//
// Processes, streams and types are numbered from 0 across all inputs, whatever ids each process
// gave them. Damage never throws: what is intact is read, and `warnings` says what was not.
#pragma once

#include <bit>
#include <chrono>
#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "telltale/model.hpp"

namespace telltale::trace {

using RunId = std::uint32_t;
using ProcessId = std::uint32_t;
using StreamId = std::uint32_t;
using TypeId = std::uint32_t;

enum class Ending : std::uint8_t {
  closed,     ///< The process ended its recording.
  recovered,  ///< It died; its last events come from its ring.
  running,    ///< It is still recording; its last events come from its ring.
  excerpt,    ///< A snapshot, a cut or a rotated file: the recording went on.
  missing,    ///< The trace was not closed and its ring is not to be found.
};

/// From `time` on, one event in `sample_every` is kept, and no span shorter than `threshold`.
struct Setting {
  TypeId type = 0;
  Time time = 0;
  std::uint32_t sample_every = 1;
  Time threshold = 0;
  bool off = false;  ///< None is kept.
};

/// Moves one process's times onto another clock. It never reverses the order of two times.
struct Correction {
  /// From `from` on, as recorded, `extra` is added too. Both rise from step to step.
  struct Step {
    Time from = 0;
    Time extra = 0;
  };

  Time offset = 0;   ///< What is added at `origin`.
  double drift = 0;  ///< And for each nanosecond after it; far from -1.
  Time origin = 0;
  std::vector<Step> steps = {};

  [[nodiscard]] bool none() const { return offset == 0 && drift == 0 && steps.empty(); }
  [[nodiscard]] Time operator()(Time recorded) const;
};

struct Input {
  std::string path;
  std::string name = {};  ///< What messages call it, if not `path`.
};

/// One program's execution with its children, or one job.
struct Run {
  std::vector<Input> files;
  std::vector<ProcessId> processes;
  Time start = 0;  ///< The bounds of its processes.
  Time end = 0;
};

struct Process {
  std::string file;  ///< The first input that holds it.
  std::string command;
  std::string host;
  std::string library_version;
  std::uint32_t format_version = 0;
  std::int64_t pid = 0;
  std::optional<std::int64_t> rank;
  std::int64_t wall_start = 0;  ///< Nanoseconds since 1970 at `start`; 0 if unknown.
  Time start = 0;               ///< From when to when these inputs cover the process.
  Time end = 0;
  Ending ending = Ending::closed;
  bool ring_mode = false;
  bool from_start = true;  ///< False if its beginning was cut away, or is in a file not given.
  Correction correction;   ///< Already applied to every time that the reader gives.
  std::map<std::string, std::string> properties;
  std::vector<Module> modules;
  std::vector<Setting> settings;
  std::vector<Declaration> declarations;
  /// Every type that it defined, with or without events.
  std::map<TypeId, std::uint64_t> events_by_type;
  RunId run = 0;
  std::uint64_t recording = 0;  ///< The same in every file and every reading.
  std::string boot;             ///< Unless it is empty, those with the same one share a clock.
  Time began = 0;               ///< When its recording began: before `start`, unless `from_start`.
  /// Of that, the part that the inputs set out to hold. A span that reaches into a cut, or a block
  /// that was written late, may lie outside it, with its neighbours absent.
  Time covered_from = 0;
  Time covered_to = 0;
};

struct Stream {
  ProcessId process = 0;
  std::string name;
  std::int64_t thread = 0;  ///< The kernel's thread id; 0 for a fiber.
  std::uint64_t events = 0;
  std::uint64_t lost = 0;
  std::uint64_t key = 0;  ///< The same in every reading, and no other stream's.
  Time start = 0;         ///< No event begins before it or ends after `end`.
  Time end = 0;
  bool observed = false;  ///< Written about the process by a watcher outside it.
};

/// A period in which events are known to be absent.
struct Gap {
  enum class Cause : std::uint8_t {
    missing,        ///< Never written, or in a file that is not among the inputs.
    dropped,        ///< The recorder had no room for them.
    damaged,        ///< Their block cannot be read.
    overwritten,    ///< By ring mode's design. They do not count as lost.
    skipped,        ///< Their producer declared it.
    between_files,  ///< No input covers the period. Its streams' own gaps count the events.
  };

  ProcessId process = 0;
  std::optional<StreamId> stream;
  Time from = 0;
  Time to = 0;
  std::uint64_t events = 0;  ///< 0 if their number is not known.
  Cause cause = Cause::missing;

  [[nodiscard]] bool overwritten() const { return cause == Cause::overwritten; }
};

/// A warning that data is missing.
struct Shortfall {
  std::optional<ProcessId> process;  ///< Nothing if it may be any.
  std::string text;
  bool in_gaps = false;  ///< Gaps say when, so the rest of the process's time is sound.
};

struct Totals {
  std::uint64_t events = 0;
  std::uint64_t lost = 0;
  std::uint64_t overwritten = 0;
  std::uint64_t refused = 0;  ///< Catalogue entries and labels past a limit.
  std::uint64_t bytes = 0;
  bool complete = true;  ///< No tail is missing, nothing is damaged and every write succeeded.
  Time start = 0;
  Time end = 0;
  std::vector<std::uint64_t> events_by_type;
};

struct Filter {
  std::optional<std::vector<TypeId>> types = {};  ///< All, if not given.
  std::optional<std::vector<StreamId>> streams = {};
  /// Keeps instants in [from, to) and spans that overlap it.
  Time from = std::numeric_limits<Time>::min();
  Time to = std::numeric_limits<Time>::max();
  /// Columns that need no decoding; they come back empty.
  std::uint64_t fields = ~std::uint64_t{0};  ///< Bit i asks for field i.
  bool times = true;
  bool sequences = true;
  bool backwards = false;  ///< For `batches`: each stream's last block comes first.
};

/// One field of a batch. Every fixed-size value is widened to 64 bits: signed integers and enums
/// are sign-extended, and both float types hold the bits of a double.
struct Column {
  /// For strings, bytes and arrays: where each row ends in `data`.
  std::span<const std::uint64_t> values;
  std::string_view data;

  [[nodiscard]] std::uint64_t unsigned_at(std::size_t row) const { return values[row]; }
  [[nodiscard]] std::int64_t signed_at(std::size_t row) const {
    return static_cast<std::int64_t>(values[row]);
  }
  [[nodiscard]] double real_at(std::size_t row) const { return std::bit_cast<double>(values[row]); }
  /// An array's elements are little-endian and may be unaligned.
  [[nodiscard]] std::string_view bytes_at(std::size_t row) const {
    const std::uint64_t begin = row == 0 ? 0 : values[row - 1];
    return {data.data() + begin, values[row] - begin};
  }
};

/// Events of one type from one stream, in the stream's order. A span has its place where it ended.
struct Batch {
  TypeId type = 0;
  ProcessId process = 0;
  StreamId stream = 0;
  std::size_t size = 0;
  bool open = false;  ///< Spans that never ended; each duration is how long it was seen open.
  std::span<const Time> times;
  std::span<const Time> durations;  ///< Empty unless the type is a span.
  std::span<const std::uint64_t> sequences;
  std::span<const Column> columns;
  bool given = false;  ///< The writer supplied the times, so they may run backwards.
};

/// One row of a batch.
struct Event {
  const Batch* batch = nullptr;
  std::size_t row = 0;

  [[nodiscard]] TypeId type() const { return batch->type; }
  [[nodiscard]] ProcessId process() const { return batch->process; }
  [[nodiscard]] StreamId stream() const { return batch->stream; }
  [[nodiscard]] Time time() const { return batch->times[row]; }
  [[nodiscard]] Time duration() const {
    return batch->durations.empty() ? 0 : batch->durations[row];
  }
  [[nodiscard]] bool open() const { return batch->open; }
  [[nodiscard]] std::uint64_t sequence() const { return batch->sequences[row]; }
  [[nodiscard]] std::uint64_t unsigned_at(std::size_t field) const {
    return batch->columns[field].unsigned_at(row);
  }
  [[nodiscard]] std::int64_t signed_at(std::size_t field) const {
    return batch->columns[field].signed_at(row);
  }
  [[nodiscard]] double real_at(std::size_t field) const {
    return batch->columns[field].real_at(row);
  }
  [[nodiscard]] std::string_view bytes_at(std::size_t field) const {
    return batch->columns[field].bytes_at(row);
  }
};

/// Batches by stream and, within a stream, block by block. Must not outlive its Reader.
class BatchCursor {
 public:
  BatchCursor(BatchCursor&&) noexcept;
  BatchCursor& operator=(BatchCursor&&) noexcept;
  ~BatchCursor();

  /// Valid until the next call; null at the end.
  const Batch* next();
  /// A cursor for another thread. The two share out the blocks that are left.
  [[nodiscard]] BatchCursor share() const;
  /// Counts up through the scan's blocks, so that shared cursors' results can be put in order.
  [[nodiscard]] std::size_t position() const;
  /// With `Filter::backwards`: nothing in this stream's blocks yet to come ends after this.
  [[nodiscard]] Time horizon() const;
  /// From 0 to 1.
  [[nodiscard]] double progress() const;

 private:
  friend class Reader;
  struct State;
  explicit BatchCursor(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

enum class Order : std::uint8_t {
  time,    ///< By time (a span's start), then stream, then sequence.
  stream,  ///< One stream after another, each by sequence.
  merged,  ///< Each stream by sequence, the streams interleaved by time (a span's end).
};

/// Must not outlive its Reader.
class EventCursor {
 public:
  EventCursor(EventCursor&&) noexcept;
  EventCursor& operator=(EventCursor&&) noexcept;
  ~EventCursor();

  /// Valid until the next call; null at the end.
  const Event* next();
  [[nodiscard]] double progress() const;

 private:
  friend class Reader;
  struct State;
  explicit EventCursor(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

struct ReaderOptions {
  bool axis_per_run = false;  ///< Each run's times count from its own start.
  bool one_run = false;       ///< All processes are one run, whatever they say.
  /// Verify every checksum at once. Otherwise large inputs show their damage as scans meet it.
  bool verify = false;
  std::size_t merge_memory = std::size_t{96} << 20;  ///< For each EventCursor.
};

struct Store;

/// Const functions may be called from many threads at once.
class Reader {
 public:
  /// Each input is a trace or a folder, whose `*.tell` files are read. Throws `Error` for one that
  /// is missing, empty, not a trace, or of a newer format.
  explicit Reader(const std::vector<Input>& inputs, const ReaderOptions& options = {});
  explicit Reader(const std::string& path, const ReaderOptions& options = {})
      : Reader(std::vector<Input>{{path}}, options) {}
  Reader(Reader&&) noexcept;
  Reader& operator=(Reader&&) noexcept;
  ~Reader();

  /// In the order of their first processes.
  [[nodiscard]] const std::vector<Run>& runs() const;
  /// Opens one run's files again, for that run alone. Its ids and times count from 0.
  [[nodiscard]] Reader only(RunId run) const;
  [[nodiscard]] const std::vector<Process>& processes() const;
  [[nodiscard]] const std::vector<Stream>& streams() const;
  /// Equal definitions are one type. Versions of a definition are several types with one name.
  [[nodiscard]] const std::vector<EventType>& types() const;
  [[nodiscard]] std::vector<TypeId> find_types(std::string_view name) const;
  /// These three take in the damage that scans have met so far. A result once given never changes.
  [[nodiscard]] const Totals& totals() const;
  [[nodiscard]] const std::vector<Gap>& gaps() const;
  [[nodiscard]] std::vector<std::string> warnings() const;  ///< One line each.
  /// Those of the warnings that tell of missing data.
  [[nodiscard]] std::vector<Shortfall> shortfalls() const;

  /// Nothing for id 0 or an id that the trace does not define.
  [[nodiscard]] std::optional<std::string_view> symbol(ProcessId process, std::uint64_t id) const;
  [[nodiscard]] const Stack* stack(ProcessId process, std::uint64_t id) const;
  [[nodiscard]] std::vector<std::uint64_t> stack_ids(ProcessId process) const;
  [[nodiscard]] bool has_labels(ProcessId process) const;
  [[nodiscard]] std::optional<std::string_view> label(ProcessId process, std::uint64_t address,
                                                      Time time) const;
  /// As of the event. Exact also where the clock cannot tell it from its own thread's labelling.
  [[nodiscard]] std::optional<std::string_view> label(const Event& event,
                                                      std::uint64_t address) const;
  /// Whether the address's first change of label in [from, to] gave it one.
  [[nodiscard]] bool labelled_between(ProcessId process, std::uint64_t address, Time from,
                                      Time to) const;

  /// One for each process. Call it at most once, and before reading any label or keeping a cursor.
  /// `copy` still writes the times as they were recorded.
  void correct(std::vector<Correction> corrections);

  [[nodiscard]] BatchCursor batches(const Filter& filter = {}) const;
  [[nodiscard]] EventCursor events(const Filter& filter = {}, Order order = Order::time) const;

 private:
  friend struct Store;
  explicit Reader(std::unique_ptr<Store> store);
  std::unique_ptr<Store> store_;
};

/// Delivers a growing trace's events, each once and each stream's in order. It only reads, so it
/// cannot hold up the host.
class Follower {
 public:
  explicit Follower(const std::vector<Input>& inputs);
  Follower(Follower&&) noexcept;
  Follower& operator=(Follower&&) noexcept;
  ~Follower();

  /// Valid until the next call; null if nothing came within `patience`, or at the end.
  const Event* next(std::chrono::milliseconds patience);
  /// Every writer has ended and every event has been delivered.
  [[nodiscard]] bool finished() const;
  /// Names for the events so far. Ids stay valid as it grows.
  [[nodiscard]] const Reader& reader() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

struct CopyOptions {
  bool archive = false;  ///< Compress columns with zstd.
  /// A window, as in `Filter`. The copy keeps the labels that were live at its start.
  Time from = std::numeric_limits<Time>::min();
  Time to = std::numeric_limits<Time>::max();
};

/// Writes everything that `reader` holds as one indexed trace. `path` appears whole or not at all.
/// It may be one of the inputs only if nothing would be lost; otherwise this throws `Error`.
void copy(const Reader& reader, const std::string& path, const CopyOptions& options = {});

struct Fault {
  std::uint64_t offset = 0;
  std::string what;
};

/// Verifies and decodes every block of one file.
std::vector<Fault> check(const std::string& path);

/// Whether the first bytes of a file (64 KB are enough) are those of a trace, even a damaged one.
bool looks_like_trace(std::string_view first_bytes);

}  // namespace telltale::trace
