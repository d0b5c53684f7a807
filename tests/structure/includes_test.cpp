// The include rule of docs/internals.md.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <sstream>

#include "support/files.hpp"

namespace telltale::test {
namespace {

namespace fs = std::filesystem;

/// As they begin an #include. `telltale` is include/telltale, and the others are folders of src/.
constexpr std::array<std::string_view, 13> layers{
    "telltale", "guest", "base",    "trace",   "domains", "model", "analysis",
    "report",   "sql",   "formats", "control", "viewer",  "cli"};

std::size_t height_of(std::string_view layer) {
  return std::ranges::find(layers, layer) - layers.begin();
}

bool may_include(std::string_view layer, std::string_view other) {
  if (layer == "probes") return height_of(other) <= height_of("guest");
  if (layer == "base") return other == "base";  // It knows nothing of traces.
  // The library telltale::trace is installed, and links with nothing of the tool's.
  if (layer == "trace" && other == "base") return false;
  return height_of(other) <= height_of(layer);
}

/// The headers that a file of `layer` includes and may not.
std::vector<std::string> forbidden_includes(std::string_view layer, const std::string& code) {
  std::vector<std::string> found;
  std::istringstream lines(code);
  for (std::string line; std::getline(lines, line);) {
    const std::size_t opening = line.find_first_of("\"<");
    if (!line.starts_with("#include") || opening == std::string::npos) continue;
    const std::size_t start = opening + 1;
    const std::string header = line.substr(start, line.find_first_of("\">", start) - start);
    const std::string other = header.substr(0, header.find('/'));
    const bool is_ours = other != header && height_of(other) < layers.size();
    const bool hides_its_layer = other == ".." && layer != "probes";
    if (hides_its_layer || (is_ours && !may_include(layer, other))) found.push_back(header);
  }
  return found;
}

void expect_rule_holds(std::string_view layer, const fs::path& folder) {
  std::size_t files = 0;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    if (!entry.is_regular_file()) continue;
    ++files;
    EXPECT_THAT(forbidden_includes(layer, read_file(entry.path())), testing::IsEmpty())
        << entry.path() << " includes what is above it; move what it needs to a lower layer";
  }
  EXPECT_GT(files, 0U) << folder;
}

TEST(IncludeRule, EachLayerIncludesOnlyThoseBelowIt) {
  expect_rule_holds("telltale", source_path("include"));
  expect_rule_holds("probes", source_path("probes"));
  for (const std::string& layer : list_folder(source_path("src"))) {
    ASSERT_LT(height_of(layer), layers.size()) << "src/" << layer << " has no place in the list";
    expect_rule_holds(layer, source_path("src/" + layer));
  }
}

TEST(IncludeRule, ABreachIsFound) {
  const std::string code = R"(#include <sys/mman.h>
#include <telltale/gc.h>
#include "base/json.hpp"
#include "../cli/inputs.hpp"
#include "sql/table.hpp"  // "cli/command.hpp"
)";
  using testing::ElementsAre;
  EXPECT_THAT(forbidden_includes("sql", code), ElementsAre("../cli/inputs.hpp"));
  EXPECT_THAT(forbidden_includes("report", code),
              ElementsAre("../cli/inputs.hpp", "sql/table.hpp"));
  EXPECT_THAT(forbidden_includes("base", code),
              ElementsAre("telltale/gc.h", "../cli/inputs.hpp", "sql/table.hpp"));
  EXPECT_THAT(forbidden_includes("probes", code), ElementsAre("base/json.hpp", "sql/table.hpp"));
}

}  // namespace
}  // namespace telltale::test
