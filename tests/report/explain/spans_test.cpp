// Slow spans, on traces whose causes are known.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>
#include <random>

#include "scene.hpp"

namespace telltale::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

/// The only finding of a server with this trouble in three requests.
Json slow_span_with(const std::function<void(Scene::Actor&)>& trouble) {
  Scene scene;
  Scene::Actor& server = scene.thread("server");
  serve(server, [&] { trouble(server); });
  const Json findings = scene.findings();
  EXPECT_EQ(findings.size(), 1) << findings;
  EXPECT_EQ(findings.at(0)["kind"], "slow_span");
  EXPECT_EQ(findings.at(0)["span"], "db.job");
  EXPECT_EQ(findings.at(0)["count"], 3);
  EXPECT_NE(findings.at(0)["advice"], "");
  return findings.at(0);
}

TEST(SlowSpans, EachCauseIsToldFromTheOthers) {
  struct Case {
    Step step;
    const char* cause;
    const char* words;
  };
  for (const auto& [step, cause, words] : std::vector<Case>{
           {runs(60 * ms, "match serve"), "cpu", "in match, running"},
           {waits(TELLTALE_OS_SLEEP, 60 * ms, "back_off serve"), "sleep", "in back_off, asleep"},
           {waits(TELLTALE_OS_IO, 60 * ms, "ask serve", "read", "pipe"), "io",
            "in ask, blocked in read on a pipe"},
           {waits(TELLTALE_OS_POLL, 60 * ms, "ask serve", "poll"), "io", "in ask, waiting"},
           {waits(TELLTALE_OS_CONDITION, 60 * ms, "await serve"), "lock", "in await, waiting on"},
           {waits(TELLTALE_OS_PAGE_FAULT, 60 * ms, "scan serve"), "page_faults", "in scan"},
           {waits(TELLTALE_OS_STOPPED, 60 * ms, ""), "stopped", "stopped by a signal"},
           {waits(TELLTALE_OS_KERNEL, 60 * ms, "drop serve", "munmap"), "unknown",
            "in drop, blocked in munmap"},
           {{Step::queued, 60 * ms}, "run_queue", "waiting for a processor"},
           {{Step::throttled, 60 * ms}, "throttled", "CPU quota"}}) {
    const Json finding = slow_span_with([trouble = step](Scene::Actor& it) { it.does(trouble); });
    EXPECT_EQ(finding["cause"], cause);
    EXPECT_THAT(text_of(finding), HasSubstr(words));
    EXPECT_THAT(text_of(finding), HasSubstr("3 of 300 db.job spans took 60.2 ms, against a median "
                                            "of 200 "));
  }
}

TEST(SlowSpans, KernelTimeIsNamedByWhatTheKernelCounted) {
  const auto using_up = [](domains::os::Usage usage) {
    return slow_span_with([&](Scene::Actor& it) { it.uses(40 * ms, usage); });
  };
  const Json faults = using_up({.kernel = 30 * ms, .minor_faults = 20'000});
  EXPECT_EQ(faults["cause"], "page_faults");
  EXPECT_THAT(text_of(faults), HasSubstr("20,000 page faults"));
  const Json writes = using_up({.kernel = 40 * ms, .written = 32 << 20});
  EXPECT_EQ(writes["cause"], "io");
  EXPECT_THAT(text_of(writes), HasSubstr("writing roughly 32.0 MiB"));
  EXPECT_THAT(text_of(using_up({.kernel = 40 * ms})), HasSubstr("mostly in the kernel"));
  EXPECT_EQ(using_up({.minor_faults = 3'000})["cause"], "cpu");
}

TEST(SlowSpans, ALockNamesItsHolderAndWhatThatWasDoing) {
  Scene scene;
  Scene::Actor& server = scene.thread("server");
  Scene::Actor& compactor = scene.thread("compactor");
  serve(server, [&] {
    compactor.does(waits(TELLTALE_OS_CONDITION, server.now - compactor.now, "next_job"));
    compactor.does(runs(10 * us));
    compactor.does(waits(TELLTALE_OS_SLEEP, 70 * ms, "flush_log compact"));
    compactor.does(runs(10 * us));
    server.does(waits_for_lock(70 * ms, "fetch_row serve", compactor.tid));
  });
  const Json findings = scene.findings();
  ASSERT_EQ(findings.size(), 1) << findings;
  EXPECT_EQ(findings[0]["cause"], "lock");
  EXPECT_EQ(findings[0]["evidence"]["holder"], "compactor");
  EXPECT_THAT(text_of(findings[0]), HasSubstr("in fetch_row, waiting for a mutex held by thread "
                                              "\"compactor\", which was asleep in flush_log."));
}

TEST(SlowSpans, ThreadsThatTookTheProcessorAreNamed) {
  Scene scene;
  Scene::Actor& server = scene.thread("server");
  Scene::Actor& hog = scene.thread("encoder");
  serve(server, [&] {
    hog.does(waits(TELLTALE_OS_CONDITION, server.now - hog.now, "next_job"));
    hog.does(runs(40 * ms, "encode"));
    server.does({Step::queued, 40 * ms});
  });
  EXPECT_THAT(text_of(scene.findings().at(0)), HasSubstr("Meanwhile thread \"encoder\" ran"));
}

TEST(SlowSpans, APauseComesBeforeTheStateThatItImposes) {
  Scene scene;
  Scene::Actor& server = scene.thread("server");
  Scene::Actor& collector = scene.thread("collector");
  serve(server, [&] {
    collector.does(waits(TELLTALE_OS_CONDITION, server.now - collector.now, "next_job"));
    collector.collects(50 * ms, TELLTALE_GC_WORLD);
    server.does(waits(TELLTALE_OS_SIGNAL, 50 * ms, "suspend"));
  });
  const Json finding = scene.findings().at(0);
  EXPECT_EQ(finding["kind"], "slow_span");
  EXPECT_EQ(finding["cause"], "pause");
  EXPECT_EQ(finding["evidence"]["pause_ns"], 150 * ms);
}

TEST(SlowSpans, AnotherThreadsOwnPauseIsNoCause) {
  Scene scene;
  Scene::Actor& server = scene.thread("server");
  Scene::Actor& other = scene.thread("other");
  serve(server, [&] {
    other.does(waits(TELLTALE_OS_CONDITION, server.now - other.now, "next_job"));
    other.collects(50 * ms, TELLTALE_GC_THREAD);
    server.does(waits(TELLTALE_OS_SLEEP, 50 * ms, "back_off"));
  });
  EXPECT_EQ(scene.findings({"--span", "db.job"}).at(0)["cause"], "sleep");
}

TEST(SlowSpans, APauseWithNoProcessorIsBlamedOnThat) {
  Scene scene;
  Scene::Actor& server = scene.thread("server");
  serve(server, [&] { server.collects(50 * ms, TELLTALE_GC_WORLD, Step::queued); });
  EXPECT_EQ(scene.findings({"--span", "db.job"}).at(0)["cause"], "run_queue");
}

TEST(SlowSpans, TwoCausesAreTwoFindingsWithTheCostlierFirst) {
  Scene scene;
  Scene::Actor& server = scene.thread("server");
  int turn = 0;
  serve(server, [&] {
    server.does(++turn == 2 ? waits(TELLTALE_OS_SLEEP, 200 * ms, "back_off")
                            : runs(50 * ms, "sort"));
  });
  const Json findings = scene.findings();
  ASSERT_EQ(findings.size(), 2) << findings;
  EXPECT_EQ(findings[0]["cause"], "sleep");
  EXPECT_EQ(findings[0]["count"], 1);
  EXPECT_EQ(findings[1]["cause"], "cpu");
  EXPECT_EQ(findings[1]["count"], 2);
}

TEST(SlowSpans, WhatEverySpanDoesIsNotTheCause) {
  Scene scene;
  Scene::Actor& server = scene.thread("server");
  for (int i = 0; i < 60; ++i) {
    server.span("db.job", [&] {
      server.does(waits(TELLTALE_OS_IO, 50 * ms, "ask serve", "read", "socket"));
      server.does(runs(60 * ms, "render serve"));
      if (i % 20 == 10) {
        server.does(runs(40 * ms, "render serve"));
        server.does(runs(90 * ms, "compress serve"));
      }
    });
  }
  const Json finding = scene.findings().at(0);
  EXPECT_EQ(finding["cause"], "cpu");
  EXPECT_EQ(finding["evidence"]["function"], "compress");
}

TEST(SlowSpans, WorkSpreadOverManyFunctionsIsNamedByTheirCaller) {
  const Json finding = slow_span_with([](Scene::Actor& it) {
    for (const std::string leaf : {"a", "b", "c", "d", "e"}) {
      it.does(runs(16 * ms, leaf + " interpret run_script serve"));
    }
  });
  EXPECT_EQ(finding["evidence"]["stack"], "interpret < run_script < serve");
}

TEST(SlowSpans, ASlowChildIsToldOnceWithItsParent) {
  Scene scene;
  Scene::Actor& server = scene.thread("server");
  for (int i = 0; i < 200; ++i) {
    server.span("app.request", [&] {
      server.span("app.parse", [&] { server.does(runs(100 * us)); });
      server.span("app.query", [&] {
        server.does(waits(TELLTALE_OS_IO, i == 70 ? 80 * ms : 200 * us, "ask", "read", "socket"));
      });
    });
  }
  const Json findings = scene.findings();
  ASSERT_EQ(findings.size(), 1) << findings;
  EXPECT_EQ(findings[0]["span"], "app.request");
  EXPECT_EQ(findings[0]["evidence"]["child"], "app.query");
  EXPECT_EQ(findings[0]["evidence"]["child_ns"], 80 * ms);
  EXPECT_EQ(scene.findings({"--span", "app.query"}).at(0)["span"], "app.query");
}

TEST(SlowSpans, AFiberFollowsItsThreads) {
  Scene scene;
  const std::array carriers{&scene.thread("first"), &scene.thread("second")};
  const auto fiber = scene.writer.add_stream(scene.process, "session");
  const auto enter = scene.writer.define({"telltale.enter", {{"thread", trace::FieldType::u32}}});
  Time now = 0;
  const auto ride = [&](Scene::Actor& carrier, const Step& step) {
    carrier.does(waits(TELLTALE_OS_CONDITION, now - carrier.now, "next_fiber"));
    scene.writer.emit(fiber, enter, now, {carrier.tid});
    carrier.does(runs(10 * us));
    carrier.does(step);
    carrier.does(runs(10 * us));
    now = carrier.now;
    scene.writer.emit(fiber, enter, now, {0});
  };
  for (int i = 0; i < 100; ++i) {
    const Time start = now;
    ride(*carriers[0], runs(100 * us));
    ride(*carriers[1], i == 40 ? waits(TELLTALE_OS_SLEEP, 90 * ms, "back_off") : runs(100 * us));
    if (i == 70) now += 60 * ms;
    scene.writer.emit_span(fiber, scene.span_type("db.job"), start, now - start);
  }
  const Json findings = scene.findings();
  ASSERT_EQ(findings.size(), 2) << findings;
  EXPECT_THAT(text_of(findings[0]), HasSubstr("in back_off, asleep"));
  EXPECT_THAT(text_of(findings[1]), HasSubstr("suspended, on no thread"));
}

TEST(SlowSpans, WithNoWatcherTheCauseIsUnknownAndItSaysWhy) {
  Scene scene;
  scene.watched = false;
  Scene::Actor& server = scene.thread("server");
  serve(server, [&] { server.does(runs(60 * ms)); });
  const Json result = scene.explain();
  EXPECT_EQ(result["findings"].at(0)["cause"], "unknown");
  EXPECT_EQ(result["findings"].at(0)["count"], 3);
  EXPECT_THAT(result["unseen"].dump(), HasSubstr("No thread was watched"));
}

TEST(SlowSpans, SamplesAloneStillNameTheFunction) {
  Scene scene;
  scene.watched = false;
  Scene::Actor& server = scene.thread("server");
  serve(server, [&] {
    for (int i = 0; i < 6; ++i) {
      scene.out.emit(server.stream, server.now,
                     domains::os::Sample{scene.stack("sort"), 10 * ms, false});
      server.does(runs(10 * ms));
    }
  });
  EXPECT_THAT(text_of(scene.findings().at(0)), HasSubstr("in sort, running"));
}

TEST(SlowSpans, WhatTheWatcherDeclaresIsAmongTheUnseen) {
  Scene scene;
  scene.writer.declare(scene.process, {trace::Lack::unseen, "os.sample", "sampling is forbidden",
                                       "allow perf_event_open"});
  Scene::Actor& server = scene.thread("server");
  serve(server, [&] { server.does(runs(60 * ms, "")); });
  const Json result = scene.explain();
  EXPECT_EQ(result["findings"].at(0)["cause"], "cpu");
  EXPECT_THAT(result["unseen"].dump(), HasSubstr("perf_event_open"));
}

TEST(SlowSpans, ALittleMoreWorkAndAWideSpreadAreNoFindings) {
  Scene scene;
  Scene::Actor& server = scene.thread("server");
  serve(server, [&] { server.does(runs(9 * ms)); });
  Scene::Actor& worker = scene.thread("worker");
  std::mt19937 random(1);
  for (int i = 0; i < 300; ++i) {
    worker.span("db.scan",
                [&] { worker.does(runs(ms + static_cast<Time>(random() % (30 * ms)))); });
  }
  EXPECT_THAT(scene.findings(), IsEmpty());
}

TEST(SlowSpans, ManyMildOnesAreNotBlamedOnTheIdleTimeBetweenThem) {
  Scene scene;
  Scene::Actor& server = scene.thread("server");
  for (int i = 0; i < 2000; ++i) {
    server.span("db.job", [&] { server.does(i % 20 == 0 ? runs(3 * ms, "sort") : runs(20 * us)); });
    server.does(waits(TELLTALE_OS_POLL, 1'370 * us, "next_event", "epoll_wait"));
  }
  const Json finding = scene.findings().at(0);
  EXPECT_EQ(finding["count"], 100);
  EXPECT_EQ(finding["cause"], "cpu");
  EXPECT_EQ(finding["evidence"]["function"], "sort");
}

TEST(SlowSpans, AWindowKeepsItsOwnSpansAndTheWholeTracesMedian) {
  Scene scene;
  Scene::Actor& server = scene.thread("server");
  std::vector<Time> starts;
  serve(server, [&] {
    starts.push_back(server.now);
    server.does(waits(TELLTALE_OS_SLEEP, 60 * ms, "back_off"));
  });
  const auto between = [&](Time from, Time to) {
    return scene.findings(
        {"--from", std::to_string(from) + "ns", "--to", std::to_string(to) + "ns"});
  };
  EXPECT_THAT(between(0, starts[0] - ms), IsEmpty());
  EXPECT_EQ(between(starts[1], starts[2] + ms).at(0)["count"], 2);
  const Json one = between(starts[1] + ms, starts[1] + 2 * ms).at(0);
  EXPECT_EQ(one["count"], 1);
  EXPECT_EQ(one["cause"], "sleep");
  EXPECT_EQ(one["evidence"]["median_ns"], 200 * us);
}

TEST(SlowSpans, NamesSortSpansOnlyIfTheyRepeat) {
  Scene scene;
  scene.watched = false;
  const auto stream = scene.thread("server").stream;
  const auto named = [&](const char* type) {
    return scene.writer.define({type, {{"name", trace::FieldType::string}}, trace::Shape::span});
  };
  Time now = 0;
  for (int i = 0; i < 100; ++i) {
    const Time length = i % 10 == 0 ? 50 * ms : ms;
    scene.writer.emit_span(stream, named("app.step"), now, length, {i % 10 == 0 ? "save" : "add"});
    scene.writer.emit_span(stream, named("app.page"), now + length, length, {std::to_string(i)});
    now += 2 * length;
  }
  const Json findings = scene.findings();
  ASSERT_EQ(findings.size(), 1) << findings;
  EXPECT_EQ(findings[0]["span"], "app.page");
  EXPECT_EQ(findings[0]["count"], 10);
}

TEST(SlowSpans, RandomSpansAgreeWithTheirScript) {
  const std::map<std::string, Step> troubles = {{"cpu", runs(0, "sort")},
                                                {"sleep", waits(TELLTALE_OS_SLEEP, 0, "back_off")},
                                                {"io", waits(TELLTALE_OS_IO, 0, "ask")},
                                                {"run_queue", {Step::queued}}};
  for (unsigned seed = 1; seed <= 5; ++seed) {
    std::mt19937 random(seed);
    const auto up_to = [&](Time most) { return static_cast<Time>(1 + random() % most); };
    Scene scene;
    Scene::Actor& server = scene.thread("server");
    std::map<std::string, std::pair<int, Time>> truth;
    std::vector<Time> durations;
    for (int i = 0; i < 1000; ++i) {
      const Time start = server.now;
      server.span("db.job", [&] {
        server.does(runs(up_to(400 * us)));
        if (random() % 40 != 0) return;
        auto [cause, step] = *std::next(troubles.begin(), static_cast<long>(random() % 4));
        step.length = 40 * ms + up_to(60 * ms);
        ++truth[cause].first;
        truth[cause].second += step.length;
        server.does(step);
        server.does(runs(10 * us));
      });
      durations.push_back(server.now - start);
      server.does(waits(TELLTALE_OS_POLL, up_to(2 * ms), "next_event"));
    }

    const Json result = scene.explain();
    ASSERT_EQ(result["findings"].size(), truth.size()) << result["findings"];
    for (const Json& finding : result["findings"]) {
      const std::string cause = finding["cause"];
      const auto [count, time] = truth.at(cause);
      EXPECT_EQ(finding["count"], count);
      EXPECT_NEAR(finding["evidence"][cause + "_ns"].get<double>(), time, count * 5 * ms);
    }
    const Json& kind = result["spans"].at(0);
    std::ranges::sort(durations);
    EXPECT_EQ(kind["p50_ns"], durations[499]);
    EXPECT_EQ(kind["p90_ns"], durations[899]);
    EXPECT_EQ(kind["p99_ns"], durations[989]);
    EXPECT_EQ(kind["slowest"].at(0)["duration_ns"], durations.back());
    for (const char* set : {"slow", "typical"}) {
      Time sum = 0;
      for (const Json& part : kind[set]["causes_ns"]) sum += part.get<Time>();
      EXPECT_EQ(sum, kind[set]["total_ns"]);
    }
  }
}

TEST(Explain, ManyFindingsAndThreadsFitOnOneScreenAsText) {
  Scene scene;
  for (int i = 0; i < 30; ++i) {
    Scene::Actor& actor = scene.thread("worker\x1b[2J" + std::to_string(i));
    for (int turn = 0; turn < 20; ++turn) {
      actor.span("app.job" + std::to_string(i), [&] {
        actor.does(turn == 9 ? waits(TELLTALE_OS_SLEEP, 90 * ms, std::string(900, 'f')) : runs(ms));
      });
    }
    scene.writer.declare(scene.process, {trace::Lack::unseen, "part" + std::to_string(i),
                                         "part " + std::to_string(i) + " was left out"});
  }
  for (const std::vector<std::string>& options : std::vector<std::vector<std::string>>{
           {}, {"--span", "app.job3"}, {"--stream", "0", "--from", "9ms", "--to", "99ms"}}) {
    std::vector<std::string> command{"explain", scene.path()};
    command.insert(command.end(), options.begin(), options.end());
    const std::string text = tool_output(command);
    EXPECT_LE(std::ranges::count(text, '\n'), 24) << text;
    EXPECT_THAT(text, HasSubstr("asleep"));
    EXPECT_THAT(text, HasSubstr("Unseen:"));
    EXPECT_THAT(text, Not(HasSubstr("\x1b")));
  }
}

TEST(Explain, OneSpanHasItsOwnBreakdown) {
  Scene scene;
  Scene::Actor& server = scene.thread("server");
  server.span("app.request", [&] {
    server.does(runs(20 * ms, "parse"));
    server.span("app.query", [&] { server.does(waits(TELLTALE_OS_IO, 80 * ms, "ask")); });
  });
  const Json breakdown = scene.explain({"--stream", "0", "--to", "100ms"})["breakdown"];
  EXPECT_EQ(breakdown["causes_ns"]["cpu"], 20 * ms);
  EXPECT_EQ(breakdown["causes_ns"]["io"], 80 * ms);
  EXPECT_EQ(breakdown["children"], Json::parse(R"([{"name": "app.query", "time_ns": 80000000}])"));
  EXPECT_EQ(breakdown["functions"].at(1), Json::parse(R"({"name": "parse", "time_ns": 20000000})"));
}

TEST(Explain, AnUnknownTypeIsRefusedWithThoseThatThereAre) {
  Scene scene;
  serve(scene.thread("server"), [] {});
  const Outcome outcome = run_tool({"explain", "--span", "db.jobs", scene.path()});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("the trace has db.job"));
}

}  // namespace
}  // namespace telltale::test
