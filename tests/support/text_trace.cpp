#include "support/text_trace.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <stdexcept>
#include <utility>
#include <vector>

#include "base/units.hpp"
#include "domains/standard.hpp"
#include "telltale/definition.hpp"
#include "trace/declarations.hpp"

namespace telltale::test {
namespace {

using trace::FieldType;

std::vector<std::string> split_at(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (std::size_t from = 0; from <= text.size();) {
    const std::size_t to = std::min(text.find(separator, from), text.size());
    parts.emplace_back(text.substr(from, to - from));
    from = to + 1;
  }
  return parts;
}

bool looks_like_number(std::string_view text) {
  if (text.starts_with('-')) text.remove_prefix(1);
  return !text.empty() && std::isdigit(static_cast<unsigned char>(text[0])) != 0;
}

std::int64_t number_in(std::string_view text) {
  if (text.starts_with('-')) return -number_in(text.substr(1));
  if (text == "true" || text == "false") return text == "true" ? 1 : 0;
  if (text.starts_with("0x")) return std::stoull(std::string(text), nullptr, 16);
  if (text.find_first_not_of("0123456789") == text.npos) return std::stoull(std::string(text));
  if (text.ends_with('s') || text.ends_with("min")) return parse_duration(text);
  return parse_size(text);
}

template <class Names>
std::size_t position_among(const Names& names, std::string_view name) {
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) throw std::invalid_argument("what is " + std::string(name) + "?");
  return found - names.begin();
}

trace::Field field_defined_by(const std::string& word) {
  constexpr std::array<std::string_view, 17> types{
      "u8",  "u16",  "u32",     "u64",  "i8",     "i16",   "i32",    "i64",  "f32",
      "f64", "bool", "address", "enum", "symbol", "stack", "string", "bytes"};
  const std::vector<std::string> parts = split_at(word, ':');
  const std::vector<std::string> type = split_at(parts.at(1), '(');
  trace::Field field{parts[0], static_cast<FieldType>(TELLTALE_U8 + position_among(types, type[0])),
                     parts.size() > 2 ? parts[2] : ""};
  if (type.size() > 1) {
    for (const std::string& name : split_at(split_at(type[1], ')')[0], ',')) {
      field.enumerators.emplace_back(field.enumerators.size(), name);
    }
  }
  return field;
}

FieldType field_type_shown_by(const std::string& name, std::string_view value) {
  if (name == "stack") return FieldType::stack;
  if (value == "true" || value == "false") return FieldType::boolean;
  if (!looks_like_number(value)) return FieldType::symbol;
  if (value.starts_with("0x")) return FieldType::address;
  if (value.find('.') != value.npos && looks_like_number(value.substr(value.size() - 1))) {
    return FieldType::f64;
  }
  return value.starts_with('-') ? FieldType::i64 : FieldType::u64;
}

}  // namespace

struct TextTrace::Line {
  explicit Line(std::string_view text) {
    std::optional<std::string> key;
    std::optional<std::string> word;
    bool quoted = false;
    for (const char character : std::string(text) + ' ') {
      if (!quoted && !word && character == '#') break;
      if (!quoted && character == ' ') {
        if (word && key) pairs.emplace_back(*key, *word);
        if (word && !key && words.size() == 1 && word->starts_with('[')) {
          stream = split_at(word->substr(1, word->size() - 2), '/');
        } else if (word && !key) {
          words.push_back(*word);
        }
        key = word = std::nullopt;
      } else if (!quoted && !key && character == '=') {
        key = std::exchange(word, "");
      } else if (character == '"') {
        quoted = !quoted;
        word = word.value_or("");
      } else {
        word = word.value_or("") + character;
      }
    }
  }

  [[nodiscard]] std::string text(std::string_view key) const {
    const auto found = std::ranges::find(pairs, key, &std::pair<std::string, std::string>::first);
    return found != pairs.end() ? found->second : "";
  }
  [[nodiscard]] std::int64_t number(std::string_view key, std::int64_t otherwise = 0) const {
    return text(key).empty() ? otherwise : number_in(text(key));
  }
  [[nodiscard]] bool has(std::string_view word) const {
    return std::ranges::find(words, word) != words.end();
  }

  std::vector<std::string> stream;  ///< The name in brackets, and any tid.
  std::vector<std::string> words;
  std::vector<std::pair<std::string, std::string>> pairs;
};

TextTrace::TextTrace(std::string_view text, std::string path)
    : path_(path.empty() ? folder_.emplace() / "run.tell" : std::move(path)), writer_(path_) {
  add_lines(text);
}

TextTrace& TextTrace::add_lines(std::string_view text) {
  for (const std::string& line : split_at(text, '\n')) {
    try {
      add_line(Line(line));
    } catch (const std::exception& error) {
      throw std::invalid_argument(fmt::format("{}: in the line: {}", error.what(), line));
    }
  }
  return *this;
}

const std::string& TextTrace::path() {
  end_process();
  writer_.close();
  return path_;
}

trace::Writer::Process TextTrace::process() {
  if (!process_) process_ = writer_.add_process();
  return *process_;
}

trace::Writer::Stream TextTrace::stream() {
  if (!stream_) stream_ = stream_named("main", 0);
  return *stream_;
}

void TextTrace::add_line(const Line& line) {
  if (line.words.empty()) return;
  const std::vector<std::string>& words = line.words;
  const std::string& first = words[0];
  if (!line.stream.empty()) {
    return add_event(
        line, stream_named(line.stream[0], line.stream.size() > 1 ? number_in(line.stream[1]) : 0));
  }
  if (looks_like_number(first)) return add_event(line, stream());
  if (first == "end") return ends_.push_back({stream(), words.at(1)});
  if (first == "process") return add_process(line);
  if (first == "stream") {
    stream_ = stream_named(words.at(1), line.number("tid"));
    return;
  }
  if (first == "declare") return add_declaration(line);
  if (first == "flush") return writer_.flush();
  if (first == "lost") return writer_.add_lost(stream(), number_in(words.at(1)));
  if (first == "warn") return writer_.warn(process(), words.at(1), line.has("incomplete"));
  if (first == "label") {
    return writer_.label(process(), number_in(words.at(1)), number_in(words.at(2)), words.at(3));
  }
  if (first != "type") throw std::invalid_argument("what is " + first + "?");
  trace::EventType type{.name = words.at(1), .kind = line.text("kind")};
  if (line.has("span")) type.shape = trace::Shape::span;
  if (line.has("counter")) type.shape = trace::Shape::counter;
  for (const std::string& word : words) {
    if (word.find(':') != word.npos) type.fields.push_back(field_defined_by(word));
  }
  define(type);
}

void TextTrace::add_process(const Line& line) {
  constexpr std::array<std::string_view, 6> options{"command", "host", "pid",
                                                    "wall",    "boot", "monotonic"};
  end_process();
  process_ =
      writer_.add_process({line.text("command"), line.text("host"), line.number("pid"),
                           line.number("wall"), line.text("boot"), line.number("monotonic")});
  for (const auto& [key, value] : line.pairs) {
    if (std::ranges::count(options, key) == 0) writer_.set_property(process(), key, value);
  }
  streams_.clear();
  stream_.reset();
}

void TextTrace::end_process() {
  for (const auto& [last, time] : std::exchange(ends_, {}))
    add_event(Line(time + " test.end"), last);
}

trace::Writer::Stream TextTrace::stream_named(const std::string& name, std::int64_t tid) {
  const auto [found, is_new] = streams_.try_emplace({name, tid});
  if (is_new) found->second = writer_.add_stream(process(), name, tid);
  return found->second;
}

void TextTrace::add_declaration(const Line& line) {
  const trace::Declaration always;
  writer_.declare(process(),
                  {static_cast<trace::Lack>(position_among(trace::lack_names, line.words.at(1))),
                   line.words.at(2), line.words.at(3), line.text("advice"),
                   static_cast<std::uint64_t>(line.number("events")),
                   line.number("from", always.from), line.number("to", always.to)});
}

const TextTrace::Type& TextTrace::define(const trace::EventType& type) {
  return types_[type.name] = {type, writer_.define(type)};
}

const TextTrace::Type& TextTrace::type_of_event(const Line& line) {
  const std::string& name = line.words.at(1);
  if (const auto known = types_.find(name); known != types_.end()) return known->second;
  for (const telltale_type* standard : domains::standard_definitions()) {
    if (standard->name == name) return define(trace::event_type(*standard));
  }
  trace::EventType type{.name = name};
  if (line.words.size() > 2) type.shape = trace::Shape::span;
  for (const auto& [key, value] : line.pairs) {
    type.fields.push_back({key, field_type_shown_by(key, value)});
  }
  return define(type);
}

trace::Value TextTrace::value_of(const trace::Field& field, std::string_view text) {
  if (field.array || field.type >= FieldType::string) return text;
  if (text.empty()) return 0;
  if (field.type == FieldType::symbol) return text;
  if (field.type == FieldType::f32 || field.type == FieldType::f64)
    return std::stod(std::string(text));
  if (field.type == FieldType::stack && text.find_first_not_of("0123456789") != text.npos) {
    trace::Stack stack{text.starts_with("0x"), {}};
    for (const std::string& frame : split_at(text, ';')) {
      stack.frames.push_back(stack.native ? number_in(frame) : writer_.symbol(frame));
    }
    return writer_.stack(stack);
  }
  for (const auto& [value, name] : field.enumerators) {
    if (name == text) return value;
  }
  return number_in(text);
}

void TextTrace::add_event(const Line& line, trace::Writer::Stream on) {
  const auto& [type, id] = type_of_event(line);
  std::vector<trace::Value> values;
  for (const trace::Field& field : type.fields) values.push_back(value_of(field, ""));
  for (const auto& [key, text] : line.pairs) {
    const std::optional<std::size_t> field = type.find_field(key);
    if (!field) throw std::invalid_argument("there is no field " + key);
    values[*field] = value_of(type.fields[*field], text);
  }
  const trace::Time time = number_in(line.words[0]);
  if (line.words.size() == 2) return writer_.emit(on, id, time, values);
  writer_.emit_span(on, id, time, number_in(line.words[2]), values, line.has("open"));
}

std::string write_trace(const std::string& path, std::string_view text) {
  return TextTrace(text, path).path();
}

}  // namespace telltale::test
