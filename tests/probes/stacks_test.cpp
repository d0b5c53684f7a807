// Stacks, their names and their sites, in programs built in many ways.
#include <gmock/gmock.h>

#include <algorithm>
#include <map>

#include "probes/recorded.hpp"
#include "support/require.hpp"

namespace telltale::test {
namespace {

using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

std::map<std::string, Json> stacks_by_place(const std::string& trace) {
  std::map<std::string, Json> stacks;
  for (const Json& row : query(trace, "SELECT * FROM test.seen")) stacks[row["place"]] = row;
  return stacks;
}

TEST(Stacks, EqualThoseOfGlibcsUnwinderAndAreNamed) {
  const Recorded run({}, {PROGRAMS "stack_host", PROGRAMS "libplugin1.so"});
  auto stacks = stacks_by_place(run.path);
  ASSERT_GE(stacks.size(), 8);
  for (const auto& [place, row] : stacks) {
    const Words captured = row["captured"];
    Words expected = row["expected"];
    if (place.starts_with("cut short")) expected.resize(std::max<std::size_t>(3, captured.size()));
    EXPECT_EQ(captured, expected) << place;
  }
  const Words inlined = stacks["inlined"]["captured"];
  EXPECT_THAT(inlined.at(0), testing::MatchesRegex("inlined_caller \\(stack_host.cpp:[0-9]+\\)"));
  EXPECT_THAT(inlined.at(1), testing::MatchesRegex("outer_function \\(stack_host.cpp:[0-9]+\\)"));
  EXPECT_THAT(inlined.at(2), testing::StartsWith("main ("));
  EXPECT_EQ(stacks["plugin"]["captured"][0], "plugin_calls_back (plugin.c:2)");
  EXPECT_THAT(tool_output({"print", run.path}), HasSubstr("\"plugin_calls_back (plugin.c:2)\""));
}

TEST(Stacks, AreNamedOnlyFromTheBuildThatWasRecorded) {
  const TempFolder folder;
  const std::string plugin = folder.write("libp.so", read_file(PROGRAMS "libplugin1.so"));
  const Recorded run({}, {PROGRAMS "stack_host", "./libp.so"}, {.folder = folder.path()});
  EXPECT_THAT(tool_output({"print", run.path}), HasSubstr("plugin_calls_back"));

  folder.write("kept/libp.so", read_file(plugin));
  write_file(plugin, read_file(PROGRAMS "libplugin2.so"));
  EXPECT_THAT(tool_output({"print", run.path}),
              testing::AllOf(HasSubstr("libp.so+0x"), Not(HasSubstr("plugin_calls_back"))));
  EXPECT_THAT(
      tool_output({"print", run.path}, {.environment = {{"TELLTALE_DEBUG_PATH", folder / "kept"}}}),
      HasSubstr("plugin_calls_back"));
}

std::string top_site(const Recorded& run, const RunOptions& how = {}) {
  return tool_json({"heap", "--json", run.path}, how)["processes"][0]["sites"][0]["name"];
}

constexpr const char* hoarder_source = R"(#include <new>
namespace shop {
char* volatile kept;
[[gnu::always_inline]] inline void fill(int size) {
  kept = new char[size];
}
[[gnu::noinline]] void HOARD(int size) {
  fill(size);
  kept[0] = 1;
}
}
int main(int count, char**) {
  shop::HOARD(count << 24);
  return 0;
}
)";

TEST(Stacks, NameTheFunctionAndLineWhateverTheCompiler) {
  TELLTALE_REQUIRE_PROGRAM("clang++");
  const Workshop shop;
  shop.folder.write("hoard.cpp", hoarder_source);
  for (Words command : std::vector<Words>{{"g++"},
                                          {"g++", "-flto"},
                                          {"g++", "-gsplit-dwarf"},
                                          {"clang++"},
                                          {"clang++", "-gsplit-dwarf"}}) {
    SCOPED_TRACE(testing::PrintToString(command));
    command.insert(command.end(), {"-O2", "-g", "-DHOARD=hoard", "hoard.cpp", "-o", "hoard"});
    shop.build(command);
    const Recorded run = shop.record({"./hoard"});
    EXPECT_THAT(top_site(run), testing::EndsWith("fill (hoard.cpp:5)"));
    EXPECT_THAT(
        query(run.path, "SELECT stack FROM heap.alloc WHERE size > 1e7")[0]["stack"].get<Words>(),
        testing::IsSupersetOf({"shop::hoard (hoard.cpp:8)", "main (hoard.cpp:13)"}));
  }
}

TEST(Stacks, AFileWithNoBuildIdIsUsedOnlyUntilItChanges) {
  const Workshop shop;
  shop.folder.write("hoard.cpp", hoarder_source);
  shop.build({"g++", "-O2", "-Wl,--build-id=none", "-DHOARD=early", "hoard.cpp", "-o", "hoard"});
  const Recorded run = shop.record({"./hoard"});
  EXPECT_THAT(top_site(run), StartsWith("shop::early"));
  shop.build({"g++", "-O2", "-Wl,--build-id=none", "-DHOARD=later", "hoard.cpp", "-o", "hoard"});
  EXPECT_THAT(top_site(run), StartsWith("hoard+0x"));
}

TEST(Stacks, LibrariesThatTakeTurnsAtOneAddressKeepTheirNames) {
  const Workshop shop;
  shop.folder.write("plugin.c", R"(#include <stdlib.h>
      void* volatile kept;
      __attribute__((noinline)) static void NAME(void) { kept = malloc(SIZE); }
      __attribute__((constructor)) static void start(void) { NAME(); })");
  shop.folder.write("turns.c", R"(#include <dlfcn.h>
      int main(int count, char** names) { while (*++names) dlclose(dlopen(*names, RTLD_NOW)); })");
  shop.build({"cc", "-shared", "-fPIC", "-DNAME=one", "-DSIZE=1000", "plugin.c", "-o", "1.so"});
  shop.build({"cc", "-shared", "-fPIC", "-DNAME=two", "-DSIZE=7000", "plugin.c", "-o", "2.so"});
  shop.build({"cc", "turns.c", "-o", "turns"});
  const Json sites = shop.record({"./turns", "./1.so", "./2.so", "./1.so"}).heap()["sites"];
  EXPECT_EQ(total_of(sites, "one (1.so)", "at_end", "bytes"), 2000);
  EXPECT_EQ(total_of(sites, "two (2.so)", "at_end", "bytes"), 7000);
}

TEST(Stacks, AreWalkedInStaticPrograms) {
  for (const char* program : {PROGRAMS "static_host", PROGRAMS "static_pie_host"}) {
    const TempFolder folder;
    ASSERT_EQ(run({program}, {.environment = {{"TELLTALE_FILE", folder / "t.tell"}}}).status, 0);
    const Words stack = query(folder / "t.tell", "FROM test.here")[0]["stack"];
    EXPECT_THAT(stack.at(0), StartsWith("inner (static_host.c:")) << program;
    EXPECT_THAT(stack.at(1), StartsWith("main (static_host.c:")) << program;
  }
}

TEST(Sites, AreFoundPastRustsLibraryInBothManglings) {
  TELLTALE_REQUIRE_PROGRAM("rustc");
  const Workshop shop;
  shop.folder.write("stock.rs", R"(struct Shelf<T>(Vec<T>);
      impl<T: Default> Shelf<T> {
        #[inline(never)] fn restock(&mut self) { self.0.resize_with(1000000, T::default) }
      }
      fn main() { Shelf::<u64>(Vec::new()).restock() })");
  for (const Words& options : std::vector<Words>{{"-g"}, {"-Csymbol-mangling-version=v0"}}) {
    shop.build({"rustc", options[0], "stock.rs"});
    EXPECT_THAT(top_site(shop.record({"./stock"})), StartsWith("stock::Shelf::restock ("));
  }
}

TEST(Sites, InAStrippedProgramAreItsExportedFunctionsUnderTheNameThatStartedIt) {
  const Workshop shop;
  shop.folder.write("bare.c", R"(#include <stdlib.h>
      void* volatile kept;
      static void helper(void) { kept = malloc(1000000); }
      void load_table(void) { helper(); }
      int main(void) { load_table(); })");
  shop.build({"cc", "-s", "-rdynamic", "bare.c", "-o", "multi-call"});
  shop.build({"ln", "-s", "multi-call", "server"});
  EXPECT_EQ(top_site(shop.record({shop.folder / "server"})), "load_table (server)");
}

TEST(Sites, AreFoundPastThinWrappersUnlessTheUserSaysOtherwise) {
  const Workshop shop;
  shop.folder.write("wrapped.c", R"(#include <stdlib.h>
      struct row { char cells[1000000]; };
      void* volatile kept;
      void* obtain(size_t size) { void* block = malloc(size); if (!block) abort(); return block; }
      struct row* new_row(void) { return obtain(sizeof(struct row)); }
      void name_things(void) { kept = obtain(10); }
      void count_things(void) { kept = obtain(20); }
      int main(void) { kept = new_row(); name_things(); count_things(); })");
  for (const char* debugging : {"-g", "-g0"}) {
    shop.build({"cc", debugging, "wrapped.c", "-o", "wrapped"});
    const Recorded run = shop.record({"./wrapped"});
    EXPECT_THAT(top_site(run), StartsWith("new_row (")) << debugging;
    EXPECT_THAT(top_site(run, {.environment = {{"TELLTALE_SITE_SKIP", "x, new_*"}}}),
                StartsWith("main ("));
    EXPECT_THAT(top_site(run, {.environment = {{"TELLTALE_SITE_KEEP", "obtain"}}}),
                StartsWith("obtain ("));
  }
}

}  // namespace
}  // namespace telltale::test
