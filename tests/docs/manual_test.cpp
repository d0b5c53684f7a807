// The manual against the product.
#include <gmock/gmock.h>

#include <fstream>
#include <sstream>

#include "support/require.hpp"
#include "support/tool.hpp"

namespace telltale::test {
namespace {

namespace fs = std::filesystem;

struct Transcript {
  std::string script;
  std::vector<std::string> first_lines;  ///< Of what each command prints, where that is shown.
};

Transcript transcript_of(const std::string& page) {
  Transcript transcript;
  std::ifstream in(source_path(page));
  bool in_console = false, after_command = false;
  for (std::string line; std::getline(in, line);) {
    const bool is_command = in_console && line.starts_with("$ ");
    if (line.starts_with("```")) {
      in_console = line == "```console";
    } else if (is_command) {
      transcript.script += line.substr(2) + "\n";
    } else if (in_console && line == "...") {
      continue;
    } else if (in_console && after_command) {
      transcript.first_lines.push_back(line);
    }
    after_command = is_command;
  }
  return transcript;
}

class Guide : public testing::TestWithParam<std::string> {};

// Figures differ from run to run, so it is the words that are compared.
TEST_P(Guide, RunsAndPrintsWhatItShows) {
  TELLTALE_REQUIRE_PROGRAM("lua5.4");
  TELLTALE_REQUIRE_PROGRAM("mpicc.mpich");
  const TempFolder folder;
  fs::create_directory_symlink(source_path("examples"), folder / "examples");
  const Transcript transcript = transcript_of(GetParam());
  const Outcome outcome =
      run({"sh", "-ec", transcript.script},
          {.environment = {{"PATH", BUILT "/bin:" BUILT "/examples/lisp:/usr/bin:/bin"}},
           .folder = folder.path(),
           .timeout = std::chrono::seconds(200)});
  ASSERT_EQ(outcome.status, 0) << outcome;
  ASSERT_FALSE(transcript.first_lines.empty());
  for (const std::string& line : transcript.first_lines) {
    std::istringstream words(line);
    for (std::string word; words >> word;) {
      if (word.size() < 6 || word.find_first_of("0123456789") != std::string::npos) continue;
      EXPECT_THAT(outcome.out, testing::HasSubstr(word)) << line;
    }
  }
}

std::vector<std::string> guides() {
  std::vector<std::string> pages{"README.md"};
  for (const auto& entry : fs::directory_iterator(source_path("docs/guides")))
    pages.push_back("docs/guides/" + entry.path().filename().string());
  std::ranges::sort(pages);
  return pages;
}

INSTANTIATE_TEST_SUITE_P(, Guide, testing::ValuesIn(guides()), [](const auto& test) {
  std::string name = fs::path(test.param).stem();
  std::ranges::replace(name, '-', '_');
  return name;
});

TEST(Manual, EveryLinkLeadsToAFile) {
  for (const auto& entry : fs::recursive_directory_iterator(source_path("docs"))) {
    if (entry.path().extension() != ".md") continue;
    const std::string text = read_file(entry.path());
    for (std::size_t at = 0; (at = text.find("](", at)) != std::string::npos;) {
      at += 2;
      const std::string target = text.substr(at, text.find_first_of("#)", at) - at);
      if (target.starts_with("http") || target.find('.') == std::string::npos) continue;
      EXPECT_TRUE(fs::exists(entry.path().parent_path() / target)) << entry.path() << target;
    }
  }
}

TEST(Manual, BashCompletesCommandsAndTheirOptions) {
  const auto completed = [](const std::string& words) {
    return run({"bash", "-c",
                ". '" BUILT "/share/bash-completion/completions/telltale'; COMP_WORDS=(" + words +
                    "); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _telltale; echo ${COMPREPLY[@]}"})
        .out;
  };
  EXPECT_EQ(completed("telltale reta"), "retainers\n");
  EXPECT_EQ(completed("telltale simulate --nu"), "--nursery\n");
  EXPECT_THAT(read_file(BUILT "/share/man/man1/telltale.1"),
              testing::AllOf(testing::HasSubstr(".SS explain"), testing::HasSubstr("\\-\\-span")));
}

}  // namespace
}  // namespace telltale::test
