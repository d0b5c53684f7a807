// Gives names to the frames of a trace's stacks.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "telltale/reader.hpp"

namespace telltale::analysis {

struct Frame {
  /// A function's name; failing that `module+0xoffset`, or a bare address. For a frame that the
  /// runtime supplied, its text.
  std::string function;
  std::string file = {};  ///< Of the source; empty without debug information.
  int line = 0;
  std::string module = {};
  /// In the C++ library or an allocation wrapper, so it says little about who wanted the memory.
  bool is_plumbing = false;

  /// "parse (main.c:12)", "parse (libxml2.so.2)" or "libxml2.so.2+0x4f10".
  [[nodiscard]] std::string text() const;
};

class DebugFile;

/// A module's file is used only if it has the build id that was recorded. It is sought in each
/// folder of $TELLTALE_DEBUG_PATH, by build id or by name, then where it was, then in
/// /usr/lib/debug. May be used from many threads at once.
class Symbolizer {
 public:
  explicit Symbolizer(const trace::Reader& reader);
  Symbolizer(const Symbolizer&) = delete;
  Symbolizer& operator=(const Symbolizer&) = delete;
  ~Symbolizer();

  /// Innermost first, with inlined calls. They last as long as this does.
  std::vector<const Frame*> frames(trace::ProcessId process, std::uint64_t stack);
  /// The innermost frame that is not plumbing; null for no stack.
  const Frame* site(trace::ProcessId process, std::uint64_t stack);

  /// One line for each module so far whose file could not be used.
  [[nodiscard]] std::vector<std::string> warnings();

 private:
  const std::vector<Frame>& resolve(trace::ProcessId process, bool native, std::uint64_t frame);
  std::vector<Frame> resolve_address(trace::ProcessId process, std::uint64_t address);
  DebugFile* file_of(const trace::Module& module);

  using Cache = std::unordered_map<std::uint64_t, std::vector<Frame>>;
  const trace::Reader& reader_;
  std::mutex mutex_;  ///< Guards all that follows.
  std::map<std::pair<trace::ProcessId, bool>, Cache> caches_;
  std::map<std::pair<std::string, std::string>, std::unique_ptr<DebugFile>> files_;
  std::vector<std::string> warnings_;
};

}  // namespace telltale::analysis
