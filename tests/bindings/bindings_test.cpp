#include <gmock/gmock.h>

#include "probes/recorded.hpp"
#include "support/require.hpp"

namespace telltale::test {
namespace {

Recorded python(const char* script) {
  return {{"--probe", "none"}, {"/usr/bin/python3", "-c", script}};
}

TEST(PythonBinding, FieldsKeepTheirValuesAndTypes) {
  const Recorded run = python(R"(
import pathlib, telltale
with telltale.span("app.request", id=7):
    telltale.event("app.note", text="héllo", ok=True, share=0.25, raw=b"\0\1", less=-2)
for value in (1, 2**70, "x\udc80", pathlib.PurePath("/a"), None):
    telltale.event("app.any", value=value)
try:
    with telltale.span("app.request", id=8):
        raise KeyError
except KeyError:
    print("passed on")
for call in (lambda: telltale.span(), lambda: telltale.event(3), telltale.Span):
    try:
        call()
    except TypeError:
        print("refused")
)");
  EXPECT_EQ(run.outcome.out, "passed on\nrefused\nrefused\nrefused\n");
  EXPECT_EQ(query(run.path, "SELECT list(id ORDER BY _time) AS ids FROM app.request")[0]["ids"],
            Json({7, 8}));
  EXPECT_EQ(
      query(run.path, "SELECT text, ok, share, octet_length(raw) AS raw, less FROM app.note")[0],
      Json::parse(R"({"text": "héllo", "ok": true, "share": 0.25, "raw": 2, "less": -2})"));
  const std::string printed = run_tool({"print", "--type", "app.any", run.path}).out;
  for (const char* value : {"value=1\n", "1180591620717411303424", "udc80", "/a", "None"}) {
    EXPECT_THAT(printed, testing::HasSubstr(value));
  }
}

TEST(PythonBinding, SpansNestWithinTheirOwnThreadOrTask) {
  const Recorded run = python(R"(
import asyncio, random, threading, time, telltale
async def serve(id):
    await asyncio.sleep(id / 2000)
    with telltale.span("app.request", id=id):
        await asyncio.sleep(random.random() / 100)
        with telltale.span("app.query", id=id):
            await asyncio.sleep(random.random() / 100)
            telltale.event("app.row", id=id)
async def main(first):
    await asyncio.gather(*(serve(first + i) for i in range(50)))
def plain():
    with telltale.span("app.request", id=100), telltale.span("app.query", id=100):
        time.sleep(0.02)
        telltale.event("app.row", id=100)
threads = [threading.Thread(target=asyncio.run, args=(main(n),)) for n in (0, 50)]
threads.append(threading.Thread(target=plain))
for thread in threads: thread.start()
for thread in threads: thread.join()
)");
  const std::string inside =
      " FROM app.request r JOIN app.query q ON q._stream = r._stream AND q._time BETWEEN r._time "
      "AND r._time + r._duration";
  EXPECT_EQ(run.figure("SELECT count(*)" + inside), 101);
  EXPECT_EQ(
      run.figure("SELECT count(*)" + inside +
                 " JOIN app.row w ON w._stream = r._stream AND w.id = r.id WHERE q.id = r.id"),
      101);
}

TEST(RustBinding, TypedAndStandardEventsReadBack) {
  TELLTALE_REQUIRE_PROGRAM("cargo");
  const Workshop workshop;
  const std::string recorder = STATIC_RECORDER;
  std::filesystem::copy(source_path("bindings/rust"), workshop.folder.path(),
                        std::filesystem::copy_options::recursive);
  std::filesystem::copy(recorder, workshop.folder / "libtelltale.a");
  workshop.build({"env", "TELLTALE_LIB_DIR=" + workshop.folder.path(), "cargo", "test", "--offline",
                  "--quiet"});
  const Recorded run({}, {workshop.folder / "target/debug/examples/collector"});
  EXPECT_EQ(
      run.figure(
          "SELECT count(*) FROM vm.request WHERE path = '/item/' || id AND \"user\" = 'guest'"),
      1000);
  EXPECT_EQ(run.figure("SELECT sum(size * share + roots[1] + roots[2]) FROM vm.alloc"),
            8000 + 499'500 + 7000);
  EXPECT_EQ(run.figure("SELECT count(*) FROM vm.alloc WHERE address_label = 'first object'"), 1);
  EXPECT_EQ(run.figure("SELECT frames FROM vm.depth WHERE deep"), -3);
  EXPECT_GT(run.figure("SELECT len(\"from\") FROM vm.called"), 1);
  EXPECT_EQ(run.figure("SELECT surviving FROM gc.collection WHERE generation = -1"), 4000);
  const Json report = run.gc();
  EXPECT_EQ(report["pauses"]["count"], 1);
  EXPECT_EQ(report["lost"], 1);  // The event with too few values.
}

}  // namespace
}  // namespace telltale::test
