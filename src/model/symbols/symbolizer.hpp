// Gives names to the frames of a trace's stacks.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "model/symbols/frame.hpp"
#include "model/symbols/module_map.hpp"
#include "model/symbols/sites.hpp"
#include "telltale/reader.hpp"

namespace telltale::model {

class DebugFile;

/// A module's file is used only if it is shown to be the one that was recorded. It is sought in
/// each folder of $TELLTALE_DEBUG_PATH, by build id or by name, then where it was, then in
/// /usr/lib/debug. May be used from many threads at once. Frames last as long as this does.
class Symbolizer {
 public:
  /// The rules in the environment apply too.
  explicit Symbolizer(const trace::Reader& reader, SiteRules rules = {});
  Symbolizer(const Symbolizer&) = delete;
  Symbolizer& operator=(const Symbolizer&) = delete;
  ~Symbolizer();

  /// Innermost first, with inlined calls.
  std::vector<const Frame*> frames(trace::ProcessId process, std::uint64_t stack);
  /// The innermost frame that is not a library's or, if all are, the first. Null for no stack.
  const Frame* caller(trace::ProcessId process, std::uint64_t stack);
  /// The same for an allocation's stack: it also passes thin wrappers of the allocator.
  const Frame* site(trace::ProcessId process, std::uint64_t stack);

  /// One line for each module so far whose file could not be used.
  [[nodiscard]] std::vector<std::string> warnings();

 private:
  /// A module's name and a function's.
  using Function = std::pair<std::string_view, std::string_view>;

  struct Known {
    std::optional<ModuleMap> modules;
    std::unordered_map<std::uint64_t, std::vector<Frame>> frames;
    /// Of each function that may be a wrapper, over all of the process's stacks.
    std::map<Function, std::set<Function>> callers;
    bool callers_counted = false;
  };

  /// The innermost frame that `accept` takes, naming no more than it must.
  template <class Accept>
  const Frame* find_frame(trace::ProcessId process, std::uint64_t stack, Accept accept);
  template <class Accept>
  const Frame* own_frame(trace::ProcessId process, std::uint64_t stack, Accept accept);
  bool is_wrapper(trace::ProcessId process, const Frame& frame);
  void count_callers(trace::ProcessId process, Known& known);

  const std::vector<Frame>& resolve(trace::ProcessId process, std::uint64_t frame);
  std::vector<Frame> resolve_address(trace::ProcessId process, std::uint64_t address);
  DebugFile* file_of(const trace::Module& module);

  const trace::Reader& reader_;
  SiteRules rules_;
  std::mutex mutex_;  ///< Guards all that follows.
  std::map<trace::ProcessId, Known> known_;
  std::map<std::pair<std::string, std::string>, std::unique_ptr<DebugFile>> files_;
  std::vector<std::string> warnings_;
};

}  // namespace telltale::model
