// What the headers refuse, and what is left of them under TELLTALE_DISABLE.

#include "guest/recorder/driver.hpp"

namespace telltale::test {
namespace {

class Compiling : public Recorder {
 protected:
  void SetUp() override {
    if (std::getenv("TELLTALE_TEST_HOSTS") != nullptr) GTEST_SKIP() << "these run no host";
  }
  Outcome compile(const std::string& name, const std::string& source, const Texts& flags) {
    const bool is_c = name.ends_with(".c");
    Texts words{is_c ? TELLTALE_CC : TELLTALE_CXX,
                is_c ? "-std=c99" : "-std=c++20",
                "-Wall",
                "-Wextra",
                "-pedantic",
                "-Werror",
                "-I",
                source_path("include"),
                folder.write(name, source)};
    words.insert(words.end(), flags.begin(), flags.end());
    return run(words, options({{"LC_ALL", "C"}}));
  }
};

TEST_F(Compiling, WrongArgumentsAndDefinitionsFailWithAReadableMessage) {
  const std::string start =
      "#include <telltale/telltale.hpp>\n"
      "inline constinit telltale::Event<telltale::Address, std::uint32_t> alloc{"
      "\"vm.alloc\", {\"address\", \"size\"}};\n";
  const Outcome right = compile(
      "a.cpp", start + "void f(void* p) { alloc(telltale::Address{p}, 24); }", {"-fsyntax-only"});
  EXPECT_EQ(right.status, 0) << right;
  for (const auto& [code, message] : Variables{
           {"void f(void* p) { alloc(telltale::Address{p}); }", "2 arguments"},
           {"void f(void* p) { alloc(telltale::Address{p}, \"24\"); }", "const char"},
           {"void f() { alloc(24, 24); }", "telltale::Address"},
           {"telltale::Event<int, int> e{\"a.b\", {\"x\"}};", "exactly one name for each field"},
           {"telltale::Event<char*> e{\"a.b\", {\"x\"}};", "a field must be an integer"}}) {
    const Outcome wrong = compile("a.cpp", start + code, {"-fsyntax-only"});
    EXPECT_NE(wrong.status, 0) << code;
    EXPECT_NE(wrong.err.find(message), std::string::npos) << wrong;
  }
}

TEST_F(Compiling, DisabledProgramsNeedNoLibraryAndEvaluateNoArguments) {
  for (const auto& [name, source] : Variables{{"a.cpp", R"(
#include <telltale/telltale.hpp>
inline constinit telltale::Event<int> event{"a.event", {"n"}};
inline constinit telltale::Span<int> span{"a.span", {"n"}};
int main() {
  int evaluated = 0;
  const telltale::Recording recording;
  TELLTALE(event(++evaluated));
  TELLTALE_SCOPE(span.begin(++evaluated));
  TELLTALE(telltale::label(telltale::Address{&evaluated}, ++evaluated ? "a" : "b"));
  event(1);
  span.begin(1).end();
  telltale::Meter("m").add(1);
  telltale::Stream("s").enter();
  return evaluated + event.enabled() + telltale::recording() + int(telltale::symbol("s").id);
})"},
                                              {"a.c", R"(
#include <telltale/telltale.h>
TELLTALE_INSTANT(event, "a.event", "", "", (I32, n, ""))
TELLTALE_SPAN(phase, "a.phase", "", "", (I32, n, ""))
int main(void) {
  int evaluated = 0;
  telltale_span span;
  telltale_start(NULL);
  TELLTALE(event(++evaluated));
  telltale_label(&evaluated, ++evaluated ? "a" : "b");
  event(1);
  phase_begin(&span, 1);
  phase_end(&span, 1);
  return evaluated + event_enabled() + telltale_stop();
})"}}) {
    const Outcome built = compile(name, source, {"-DTELLTALE_DISABLE", "-O0", "-o", "program"});
    ASSERT_EQ(built.status, 0) << built;
    EXPECT_EQ(run({folder / "program"}, options()).status, 0) << name;
    EXPECT_EQ(traces(), Texts{});
  }
}

TEST_F(Compiling, TheLibraryNeedsOnlyTheCLibraryAndNoAllocator) {
  if (!hosts_are_plain()) GTEST_SKIP() << "the sanitizer's runtime is linked in";
  const std::string library = host_path("../../../../lib/libtelltale.so");
  const std::string needed = run({"sh", "-c", "readelf -d \"$0\" | grep NEEDED", library}).out;
  EXPECT_NE(needed.find("libc.so.6"), std::string::npos);
  EXPECT_EQ(count_lines(needed), needed.find("ld-linux") == std::string::npos ? 1U : 2U) << needed;
  const std::string symbols = run({"nm", "-uD", library}).out;
  EXPECT_NE(symbols.find(" syscall"), std::string::npos);
  for (const char* banned : {"malloc", "calloc", "realloc", " free", "printf", "tls_get", " _Z"}) {
    EXPECT_EQ(symbols.find(banned), std::string::npos) << banned;
  }
}

}  // namespace
}  // namespace telltale::test
