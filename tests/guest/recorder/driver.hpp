// Runs the programs in hosts/ and reads what they recorded.
#pragma once

#include <gtest/gtest.h>

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "guest/ring/access.hpp"
#include "support/files.hpp"
#include "support/process.hpp"
#include "telltale/reader.hpp"

namespace telltale::test {

using Variables = std::map<std::string, std::string>;
using Numbers = std::vector<std::uint64_t>;
using Texts = std::vector<std::string>;

/// An event with every field as text: labels, symbols and enumerators resolved, bytes as they are.
struct Seen {
  trace::StreamId stream;
  trace::Time time;
  trace::Time duration;
  bool open;
  std::map<std::string, std::string> fields;

  const std::string& operator[](const std::string& name) const { return fields.at(name); }
};

/// Stream by stream.
std::vector<Seen> events_of(const trace::Reader& reader, const std::string& type);
Texts values_of(const trace::Reader& reader, const std::string& type, const std::string& field);
std::uint64_t count_of(const trace::Reader& reader, const std::string& type);
/// All but the recorder's own, whose stalls depend on the machine.
std::uint64_t hosts_events_in(const trace::Reader& reader);
/// Each writer's `n`, in the order of its streams.
std::map<std::uint64_t, Numbers> ticks_of(const trace::Reader& reader);

/// Exactly from, from + 1, ... up to but not including `end`.
testing::AssertionResult is_run(const Numbers& numbers, std::uint64_t from, std::uint64_t end);
/// Complete, with nothing lost and no warning.
testing::AssertionResult is_whole(const trace::Reader& reader);
std::size_t count_lines(const std::string& text);

/// Empty if the ring, which nothing may be changing, is sound.
std::string broken_invariant_of(const ring::File& file);

/// The helper process of a host; 0 if it has none after `patience`.
pid_t helper_of(pid_t host, std::chrono::milliseconds patience = std::chrono::seconds(30));
/// Also true of a zombie.
bool has_ended(pid_t process);

/// Whether a warning of the trace has this text in it.
testing::AssertionResult warns_of(const trace::Reader& reader, const std::string& text);

/// For a test that counts every event: whether a host stalls depends on the machine.
inline const Variables::value_type no_stalls{"TELLTALE_KINDS", "-telltale.stall"};

/// The emulator cannot start a helper process.
bool hosts_are_emulated();
/// "thread", "address" or empty.
const std::string& hosts_sanitizer();
inline bool hosts_are_plain() { return !hosts_are_emulated() && hosts_sanitizer().empty(); }
std::string host_path(const std::string& name);

/// A folder for one test, with its own folder of rings. Hosts record to t.tell in it.
class Recorder : public testing::Test {
 protected:
  [[nodiscard]] static Texts command(Texts words, const std::string& program = "host");
  [[nodiscard]] RunOptions options(const Variables& variables = {}) const;
  /// Fails the test unless the host succeeds in silence. Gives what it printed.
  std::string play(const Texts& words, const Variables& variables = {},
                   const std::string& program = "host");
  /// The same command under `record`, which writes t.tell.
  [[nodiscard]] static Texts recorded(const Texts& words);
  /// What another machine would find in a copy of a file, which has no ring.
  [[nodiscard]] std::uint64_t ticks_in_copy_of(const std::string& name) const;
  [[nodiscard]] trace::Reader read(const std::string& name = "t.tell") const {
    return trace::Reader(folder / name);
  }
  [[nodiscard]] Texts rings() const { return list_folder(folder / "rings"); }
  [[nodiscard]] Texts traces() const;
  /// What the host has stored with `progress`.
  [[nodiscard]] std::uint64_t progress(std::size_t index) const;

  TempFolder folder;
};

}  // namespace telltale::test
