#include "telltale/writer.hpp"

#include <cmath>

#include "guest/format/column.hpp"
#include "guest/format/label_change.hpp"
#include "trace/declarations.hpp"
#include "trace/write/block_file.hpp"
#include "trace/write/writer_streams.hpp"

namespace telltale::trace {
namespace {

/// Why a value cannot go in its field; the caller says which field.
struct Misfit {
  const char* why;
};

double real_of(const Value& value) {
  if (value.sort() == Value::Sort::real) return std::bit_cast<double>(value.bits());
  return static_cast<double>(static_cast<std::int64_t>(value.bits()));
}

std::uint64_t integer_of(const Value& value) {
  if (value.sort() == Value::Sort::integer) return value.bits();
  const double real = real_of(value);
  if (std::isnan(real) || real < -0x1p63 || real >= 0x1p64) throw Misfit{"is out of range"};
  return real < 0 ? format::widen(static_cast<std::int64_t>(real))
                  : static_cast<std::uint64_t>(real);
}

/// A Value does not know its sign, so this takes what fits the width as either.
template <class Unsigned>
Unsigned narrowed(std::uint64_t bits) {
  const auto low = static_cast<Unsigned>(bits);
  if (low != bits && format::widen(static_cast<std::make_signed_t<Unsigned>>(low)) != bits) {
    throw Misfit{"is out of range"};
  }
  return low;
}

/// The commonest fields, which take any integer as it is.
bool is_word(std::uint8_t type) {
  return type == TELLTALE_U64 || type == TELLTALE_I64 || type == TELLTALE_ADDRESS;
}

void put_number(std::uint8_t* field, std::uint8_t type, const Value& value) {
  if (value.sort() == Value::Sort::bytes) throw Misfit{"must be a number"};
  switch (type) {
    case TELLTALE_F32:
      return format::store(field, static_cast<float>(real_of(value)));
    case TELLTALE_F64:
      return format::store(field, real_of(value));
    case TELLTALE_BOOL:
      return format::store(field, real_of(value) != 0);
    case TELLTALE_U8:
    case TELLTALE_I8:
      return format::store(field, narrowed<std::uint8_t>(integer_of(value)));
    case TELLTALE_U16:
    case TELLTALE_I16:
      return format::store(field, narrowed<std::uint16_t>(integer_of(value)));
    case TELLTALE_U32:
    case TELLTALE_I32:
    case TELLTALE_SYMBOL:
    case TELLTALE_STACK:
      return format::store(field, narrowed<std::uint32_t>(integer_of(value)));
    default:
      return format::store(field, integer_of(value));
  }
}

/// Returns the end of the data.
std::uint8_t* put_data(std::uint8_t* field, std::uint8_t type, const Value& value,
                       std::uint8_t* data) {
  if (value.sort() != Value::Sort::bytes) throw Misfit{"must be text, bytes or an array"};
  if (value.bits() % format::field_size(format::element_type(type)) != 0) {
    throw Misfit{"is an array of another type"};
  }
  format::store(field, static_cast<std::uint32_t>(value.bits()));
  return std::copy_n(format::as_bytes(value.bytes()).data(), value.bits(), data);
}

std::size_t data_size_of(const format::Layout& layout, std::span<const Value> values) {
  std::size_t size = 0;
  for (std::size_t i = 0; layout.variable_count != 0 && i < values.size(); ++i) {
    const bool data =
        format::is_variable(layout.field_types[i]) && values[i].sort() == Value::Sort::bytes;
    size += data ? values[i].bits() : 0;
  }
  return size;
}

void put_row_header(std::uint8_t* row, std::uint32_t tag, std::size_t size) {
  format::store(row, static_cast<std::uint16_t>(tag));
  format::store(row + 2, static_cast<std::uint16_t>(size > UINT16_MAX ? 0 : size));
}

}  // namespace

struct Writer::State {
  struct ProcessState {
    std::uint64_t streams = 0;
    std::optional<std::uint32_t> label_stream;
  };

  /// The stamp and, for a span, the duration.
  struct When {
    Time stamp;
    std::optional<Time> duration = {};
    bool open = false;
  };

  State(const std::string& file_path, const WriterOptions& options)
      : path(file_path),
        file(file_path,
             options.whole ? BlockFile::Appears::when_closed : BlockFile::Appears::at_once),
        catalogue(file),
        streams(file, catalogue, options.archive ? Encoding::archive : Encoding::plain) {}

  /// Runs one call of the interface, and names the file in its complaint.
  template <class Call>
  auto checked(Call&& call) {
    try {
      if (closed) throw std::invalid_argument("the writer is closed");
      return call(*this);
    } catch (const std::invalid_argument& complaint) {
      throw Error(path + ": " + complaint.what());
    }
  }

  [[nodiscard]] std::uint32_t number_of(Process process) const {
    const auto number = static_cast<std::uint32_t>(process);
    if (number >= processes.size()) throw std::invalid_argument("unknown process");
    return number;
  }

  WriterStreams::Stream& find(Stream stream) {
    WriterStreams::Stream& found = streams.at(static_cast<std::uint32_t>(stream));
    if (found.state.flags != 0) throw std::invalid_argument("unknown stream");
    return found;
  }

  [[noreturn]] void refuse(std::uint32_t type, const std::string& why) const {
    throw std::invalid_argument(std::string(catalogue.type_name(type)) + " " + why);
  }

  void check_call(std::uint32_t type, const When& when, std::size_t value_count) const {
    const format::Layout& layout = catalogue.layouts()[type];
    if (layout.is_span() != when.duration.has_value()) {
      refuse(type, layout.is_span() ? "is a span and needs a duration" : "is not a span");
    }
    if (value_count != layout.field_count) {
      refuse(type, "takes " + std::to_string(layout.field_count) + " values, not " +
                       std::to_string(value_count));
    }
  }

  void put_event(WriterStreams::Stream& stream, std::uint32_t type, const When& when,
                 std::span<const Value> values) {
    if (type != stream.last_type || type == 0) catalogue.use_type(stream.process, type);
    stream.last_type = type;
    check_call(type, when, values.size());
    const format::Layout& layout = catalogue.layouts()[type];
    const std::size_t fields_offset = layout.fields_offset(format::row_given);
    const std::size_t size = fields_offset + layout.fields_size + data_size_of(layout, values);
    if (size > format::max_row_size) refuse(type, "has an event larger than 16 MB");
    std::uint8_t* row = streams.reserve(stream, size);
    put_row_header(row, type | format::row_given | (when.open ? format::row_open : 0U), size);
    format::store(row + format::row_header_size, when.stamp);
    if (when.duration) format::store(row + format::row_header_size + 8, *when.duration);
    put_fields(row + fields_offset, stream.process, type, values);
    streams.commit(stream, size);
  }

  void put_packed(WriterStreams::Stream& stream, std::uint32_t type, Time time,
                  std::string_view fields) {
    catalogue.use_type(stream.process, type);
    if (catalogue.packed_size(type) != fields.size())
      refuse(type, "cannot take these packed fields");
    constexpr std::size_t fields_offset = format::row_header_size + sizeof time;
    const std::size_t size = fields_offset + fields.size();
    std::uint8_t* row = streams.reserve(stream, size);
    put_row_header(row, type | format::row_given, size);
    format::store(row + format::row_header_size, time);
    std::copy_n(format::as_bytes(fields).data(), fields.size(), row + fields_offset);
    streams.commit(stream, size);
  }

  void put_fields(std::uint8_t* field, std::uint32_t process, std::uint32_t type,
                  std::span<const Value> values) {
    const format::Layout& layout = catalogue.layouts()[type];
    std::uint8_t* data = field + layout.fields_size;
    std::size_t i = 0;
    try {
      for (; i < values.size(); ++i) {
        const std::uint8_t field_type = layout.field_types[i];
        if (is_word(field_type) && values[i].sort() == Value::Sort::integer) {
          format::store(field, values[i].bits());
          field += sizeof(std::uint64_t);
          continue;
        }
        if (field_type < TELLTALE_SYMBOL) {
          put_number(field, field_type, values[i]);
        } else if (format::is_variable(field_type)) {
          data = put_data(field, field_type, values[i], data);
        } else {
          put_id(field, field_type, values[i], process);
        }
        field += format::field_size(field_type);
      }
    } catch (const Misfit& misfit) {
      refuse(type, "value " + std::to_string(i + 1) + " " + misfit.why);
    }
  }

  void put_id(std::uint8_t* field, std::uint8_t type, Value value, std::uint32_t process) {
    const bool symbol = type == TELLTALE_SYMBOL;
    if (symbol && value.sort() == Value::Sort::bytes) value = catalogue.intern(value.bytes());
    put_number(field, type, value);
    const auto id = format::load<std::uint32_t>(field);
    symbol ? catalogue.use_symbol(process, id) : catalogue.use_stack(process, id);
  }

  void put_label(std::uint32_t process, Time time, std::uint64_t address, std::uint64_t from,
                 std::uint32_t symbol) {
    catalogue.use_symbol(process, symbol);
    ProcessState& owner = processes[process];
    if (!owner.label_stream) {
      owner.label_stream =
          streams.add(process, {.stream = ++owner.streams, .flags = format::stream_labels});
    }
    WriterStreams::Stream& stream = streams.at(*owner.label_stream);
    std::uint8_t* row = streams.reserve(stream, format::label_row_size);
    put_row_header(row, format::label_type_id, format::label_row_size);
    format::store(
        row + format::row_header_size,
        format::LabelChange{++serial, format::widen(time), address, from, 0, 0, symbol, 1});
    streams.commit(stream, format::label_row_size);
  }

  void write_everything() {
    catalogue.place_unused();
    catalogue.flush();
    streams.flush();
  }

  std::string path;
  BlockFile file;
  WriterCatalogue catalogue;
  WriterStreams streams;
  std::vector<ProcessState> processes;
  std::uint64_t serial = 0;  ///< Of the last label change or property.
  bool closed = false;
};

Writer::Writer(const std::string& path, const WriterOptions& options)
    : state_(std::make_unique<State>(path, options)) {}
Writer::Writer(Writer&&) noexcept = default;
Writer& Writer::operator=(Writer&&) noexcept = default;
Writer::~Writer() = default;

Writer::Process Writer::add_process(const ProcessOptions& options) {
  return state_->checked([&](State& state) {
    const std::uint32_t number =
        state.catalogue.add_process({.pid = options.pid,
                                     .monotonic_start = options.monotonic_start,
                                     .wall_start = options.wall_start,
                                     .covers_from = options.monotonic_start,
                                     .library_version = TELLTALE_VERSION,
                                     .command = options.command,
                                     .host = options.host,
                                     .boot = options.boot});
    state.processes.emplace_back();
    return Process{number};
  });
}

Writer::Stream Writer::add_stream(Process process, std::string_view name, std::int64_t thread) {
  return state_->checked([&](State& state) {
    const std::uint32_t number = state.number_of(process);
    return Stream{state.streams.add(number, {.stream = ++state.processes[number].streams,
                                             .thread = format::widen(thread),
                                             .name = name})};
  });
}

void Writer::rename(Stream stream, std::string_view name) {
  state_->checked([&](State& state) { state.streams.rename(state.find(stream), name); });
}

Writer::Type Writer::define(const EventType& type) {
  return state_->checked([&](State& state) { return Type{state.catalogue.define(type)}; });
}

std::uint32_t Writer::symbol(std::string_view text) {
  return state_->checked([&](State& state) { return state.catalogue.intern(text); });
}

std::uint32_t Writer::stack(const Stack& stack) {
  return state_->checked([&](State& state) { return state.catalogue.intern(stack); });
}

void Writer::add_module(Process process, const Module& module) {
  state_->checked([&](State& state) {
    state.catalogue.add(
        state.number_of(process),
        format::ModuleEntry{module.start, module.end, module.bias, module.build_id, module.path});
  });
}

void Writer::set_property(Process process, std::string_view key, std::string_view value) {
  state_->checked([&](State& state) {
    state.catalogue.add(state.number_of(process),
                        format::PropertyEntry{++state.serial, key, value});
  });
}

void Writer::emit(Stream stream, Type type, Time time, std::span<const Value> values) {
  state_->checked([&](State& state) {
    state.put_event(state.find(stream), static_cast<std::uint32_t>(type), {time}, values);
  });
}

void Writer::emit_packed(Stream stream, Type type, Time time, std::string_view fields) {
  state_->checked([&](State& state) {
    state.put_packed(state.find(stream), static_cast<std::uint32_t>(type), time, fields);
  });
}

void Writer::emit_span(Stream stream, Type type, Time start, Time duration,
                       std::span<const Value> values, bool open) {
  state_->checked([&](State& state) {
    Time end = 0;
    if (duration < 0 || __builtin_add_overflow(start, duration, &end)) {
      throw std::invalid_argument("a span cannot last " + std::to_string(duration) + " ns");
    }
    state.put_event(state.find(stream), static_cast<std::uint32_t>(type), {end, duration, open},
                    values);
  });
}

void Writer::label(Process process, Time time, std::uint64_t address, std::string_view text) {
  state_->checked([&](State& state) {
    state.put_label(state.number_of(process), time, address, 0,
                    text.empty() ? 0 : state.catalogue.intern(text));
  });
}

void Writer::move_label(Process process, Time time, std::uint64_t from, std::uint64_t to) {
  state_->checked([&](State& state) {
    if (from == 0) throw std::invalid_argument("a label cannot move from address 0");
    state.put_label(state.number_of(process), time, to, from, 0);
  });
}

void Writer::add_lost(Stream stream, std::uint64_t events) {
  state_->checked([&](State& state) { state.streams.add_lost(state.find(stream), events); });
}

void Writer::declare(Process process, const Declaration& declaration) {
  const auto [key, value] = as_property(declaration, std::to_string(state_->serial + 1));
  set_property(process, key, value);
}

void Writer::warn(Process process, std::string_view text, bool incomplete) {
  state_->checked([&](State& state) {
    state.catalogue.add(state.number_of(process), format::WarningEntry{incomplete ? 1U : 0U, text});
  });
}

void Writer::flush() {
  state_->checked([](State& state) {
    state.write_everything();
    state.file.flush();
  });
}

void Writer::close() {
  if (state_->closed) return;
  if (state_->processes.empty()) add_process();  // A file with no process is not a trace.
  State& state = *state_;
  state.closed = true;
  state.write_everything();
  const auto last = static_cast<std::uint32_t>(state.processes.size() - 1);
  for (std::uint32_t process = 0; process < last; ++process) {
    state.file.end_recording(state.catalogue.recording(process), {});
  }
  state.file.close(state.catalogue.recording(last), {});
}

}  // namespace telltale::trace
