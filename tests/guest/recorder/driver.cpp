#include "guest/recorder/driver.hpp"

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "guest/ring/invariants.hpp"
#include "support/tool.hpp"

namespace telltale::test {
namespace {

using trace::FieldType;

std::string variable(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

Texts with_emulator(const Texts& words) {
  Texts all;
  std::istringstream emulator(variable("TELLTALE_TEST_EMULATOR"));
  for (std::string word; emulator >> word;) all.push_back(word);
  all.insert(all.end(), words.begin(), words.end());
  return all;
}

std::string text_of(const trace::Reader& reader, const trace::Event& event,
                    const trace::Field& field, std::size_t index) {
  if (field.array || field.type >= FieldType::string) return std::string(event.bytes_at(index));
  const std::uint64_t value = event.unsigned_at(index);
  std::ostringstream text;
  text.precision(17);
  if (field.type == FieldType::f32 || field.type == FieldType::f64) {
    text << event.real_at(index);
  } else if (field.type >= FieldType::i8 && field.type <= FieldType::i64) {
    text << event.signed_at(index);
  } else if (field.type == FieldType::symbol) {
    text << reader.symbol(event.process(), value).value_or("?");
  } else if (field.type == FieldType::address) {
    text << std::hex << value;
    if (const auto label = reader.label(event, value)) text << ':' << *label;
  } else if (field.type == FieldType::enumeration) {
    for (const auto& [number, name] : field.enumerators) {
      if (number == event.signed_at(index)) text << name;
    }
  } else {
    text << value;
  }
  return text.str();
}

}  // namespace

std::vector<Seen> events_of(const trace::Reader& reader, const std::string& type) {
  std::vector<Seen> events;
  auto cursor = reader.events({.types = reader.find_types(type)}, trace::Order::stream);
  while (const trace::Event* event = cursor.next()) {
    Seen seen{event->stream(), event->time(), event->duration(), event->open(), {}};
    const auto& fields = reader.types()[event->type()].fields;
    for (std::size_t i = 0; i < fields.size(); ++i) {
      seen.fields[fields[i].name] = text_of(reader, *event, fields[i], i);
    }
    events.push_back(std::move(seen));
  }
  return events;
}

Texts values_of(const trace::Reader& reader, const std::string& type, const std::string& field) {
  Texts values;
  for (const Seen& event : events_of(reader, type)) values.push_back(event[field]);
  return values;
}

std::uint64_t count_of(const trace::Reader& reader, const std::string& type) {
  std::uint64_t count = 0;
  for (const trace::TypeId id : reader.find_types(type))
    count += reader.totals().events_by_type[id];
  return count;
}

std::uint64_t hosts_events_in(const trace::Reader& reader) {
  return reader.totals().events - count_of(reader, "telltale.stall");
}

std::map<std::uint64_t, Numbers> ticks_of(const trace::Reader& reader) {
  std::map<std::uint64_t, Numbers> ticks;
  auto cursor = reader.batches({.types = reader.find_types("test.tick")});
  while (const trace::Batch* batch = cursor.next()) {
    const std::uint64_t* const writers = batch->columns[0].values.data();
    const std::uint64_t* const numbers = batch->columns[1].values.data();
    for (std::size_t row = 0, end = 0; row < batch->size; row = end) {
      while (end < batch->size && writers[end] == writers[row]) ++end;
      Numbers& seen = ticks[writers[row]];
      seen.insert(seen.end(), numbers + row, numbers + end);
    }
  }
  return ticks;
}

testing::AssertionResult is_run(const Numbers& numbers, std::uint64_t from, std::uint64_t end) {
  const std::uint64_t* const data = numbers.data();
  for (std::size_t i = 0, size = numbers.size(); i < size; ++i) {
    if (data[i] != from + i) {
      return testing::AssertionFailure() << "found " << data[i] << " in place of " << from + i;
    }
  }
  if (from + numbers.size() == end) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "ends at " << from + numbers.size() << ", not " << end;
}

testing::AssertionResult is_whole(const trace::Reader& reader) {
  const trace::Totals& totals = reader.totals();
  if (totals.complete && totals.lost == 0 && reader.warnings().empty()) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "complete " << totals.complete << ", lost " << totals.lost
                                     << ", " << testing::PrintToString(reader.warnings());
}

testing::AssertionResult warns_of(const trace::Reader& reader, const std::string& text) {
  const std::string all = testing::PrintToString(reader.warnings());
  return testing::AssertionResult(all.find(text) != std::string::npos) << all;
}

std::size_t count_lines(const std::string& text) {
  return static_cast<std::size_t>(std::count(text.begin(), text.end(), '\n'));
}

std::string broken_invariant_of(const ring::File& file) {
  const auto ring = file.view() ? ring::Ring::attach(file.view()->memory()) : std::nullopt;
  const char* const broken = ring ? ring::broken_invariant(*ring) : "it is a ring";
  return broken != nullptr ? broken : "";
}

namespace {

struct Listed {
  std::string name;
  char state = 'Z';
  pid_t parent = 0;
};

Listed look_up(const std::string& pid) {
  std::string line;
  std::getline(std::ifstream("/proc/" + pid + "/stat"), line);
  Listed process;
  const std::size_t end = line.rfind(')');
  if (end == std::string::npos) return process;
  process.name = line.substr(line.find('(') + 1, end - line.find('(') - 1);
  std::istringstream(line.substr(end + 1)) >> process.state >> process.parent;
  return process;
}

}  // namespace

pid_t helper_of(pid_t host, std::chrono::milliseconds patience) {
  pid_t helper = 0;
  eventually(
      [&] {
        for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
          const Listed process = look_up(entry.path().filename());
          if (process.parent == host && process.name == "telltale-watch") {
            helper = std::stoi(entry.path().filename());
          }
        }
        return helper != 0;
      },
      patience);
  return helper;
}

bool has_ended(pid_t process) { return look_up(std::to_string(process)).state == 'Z'; }

bool hosts_are_emulated() { return !variable("TELLTALE_TEST_EMULATOR").empty(); }

const std::string& hosts_sanitizer() {
  static const std::string said = run(with_emulator({host_path("host"), "sanitizer"})).out;
  static const std::string name = said.substr(0, said.find('\n'));
  return name;
}

std::string host_path(const std::string& name) {
  const std::string chosen = variable("TELLTALE_TEST_HOSTS");
  return std::filesystem::absolute(chosen.empty() ? TELLTALE_HOSTS : chosen) / name;
}

Texts Recorder::command(Texts words, const std::string& program) {
  words.insert(words.begin(), host_path(program));
  return with_emulator(words);
}

Texts Recorder::recorded(const Texts& words) {
  Texts all{tool_path(), "record", "--quiet", "--no-watch", "-o", "t.tell", "--"};
  for (const std::string& word : command(words)) all.push_back(word);
  return all;
}

std::uint64_t Recorder::ticks_in_copy_of(const std::string& name) const {
  if (!std::filesystem::exists(folder / name)) return 0;
  const std::string bytes = read_file(folder / name);
  return bytes.empty() ? 0 : count_of(trace::Reader(folder.write("copy.out", bytes)), "test.tick");
}

RunOptions Recorder::options(const Variables& variables) const {
  RunOptions chosen{.environment = variables, .folder = folder.path()};
  chosen.environment.insert({{"TELLTALE_FILE", "t.tell"},
                             {"TELLTALE_RING_DIR", folder / "rings"},
                             {"TSAN_OPTIONS", "atexit_sleep_ms=0 report_thread_leaks=0"}});
  return chosen;
}

std::string Recorder::play(const Texts& words, const Variables& variables,
                           const std::string& program) {
  const Outcome outcome = run(command(words, program), options(variables));
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(outcome.err, "");
  return outcome.out;
}

Texts Recorder::traces() const {
  Texts names = list_folder(folder.path());
  std::erase_if(names, [](const std::string& name) { return !name.ends_with(".tell"); });
  return names;
}

std::uint64_t Recorder::progress(std::size_t index) const {
  const std::string path = folder / "progress";
  const std::string counters = std::filesystem::exists(path) ? read_file(path) : "";
  std::uint64_t value = 0;
  if (counters.size() > index * 64) std::memcpy(&value, &counters[index * 64], sizeof value);
  return value;
}

}  // namespace telltale::test
