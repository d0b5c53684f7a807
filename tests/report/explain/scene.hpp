// A trace of threads whose every moment is known. A test says what each did; a model of the watcher
// then looks at them every 5 ms, and records no more than such looks could tell.
#pragma once

#include <algorithm>
#include <deque>
#include <functional>
#include <sstream>
#include <string>
#include <vector>

#include "domains/gc.hpp"
#include "domains/os.hpp"
#include "domains/writer.hpp"
#include "support/tool.hpp"

namespace telltale::test {

using trace::Time;

constexpr Time us = 1'000;
constexpr Time ms = 1'000'000;

/// Stacks are functions, innermost first, with spaces between.
struct Step {
  enum Sort : std::uint8_t { running, queued, throttled, waiting };

  Sort sort = running;
  Time length = 0;
  std::string stack = {};
  telltale_os_wait wait = TELLTALE_OS_NONE;
  std::string call = {};
  std::string file = {};
  std::uint32_t holder = 0;
  Time start = 0;
};

inline Step runs(Time length, std::string stack = "work serve") {
  return {Step::running, length, std::move(stack)};
}
inline Step waits(telltale_os_wait wait, Time length, std::string stack, std::string call = "",
                  std::string file = "") {
  return {Step::waiting, length, std::move(stack), wait, std::move(call), std::move(file)};
}
inline Step waits_for_lock(Time length, std::string stack, std::uint32_t holder) {
  return {Step::waiting, length, std::move(stack), TELLTALE_OS_LOCK, "futex", "", holder};
}

class Scene {
 public:
  struct Actor {
    Scene& scene;
    trace::Writer::Stream stream;
    std::uint32_t tid;
    Time now = 0;
    std::vector<Step> steps = {};

    void does(Step step) {
      step.start = now;
      now += step.length;
      if (step.length > 0) steps.push_back(std::move(step));
    }
    void span(const std::string& type, const std::function<void()>& body) {
      const Time start = now;
      body();
      scene.writer.emit_span(stream, scene.span_type(type), start, now - start);
    }
    /// Runs, with the kernel's counts rising so.
    void uses(Time length, const domains::os::Usage& usage) {
      scene.out.emit_span(stream, now, length, usage);
      does(runs(length, ""));
    }
    void collects(Time length, telltale_gc_scope scope, Step::Sort sort = Step::running) {
      scene.out.emit_span(stream, now, length,
                          domains::gc::Pause{scope, scene.writer.symbol("full"), false});
      does({sort, length, "mark"});
    }
  };

  Actor& thread(const std::string& name) {
    const auto tid = static_cast<std::uint32_t>(100 + actors_.size());
    return actors_.emplace_back(Actor{*this, writer.add_stream(process, name, tid), tid});
  }
  trace::Writer::Type span_type(const std::string& name) {
    return writer.define({.name = name, .shape = trace::Shape::span});
  }
  std::uint32_t stack(const std::string& functions) {
    trace::Stack frames{.native = false, .frames = {}};
    std::istringstream words(functions);
    for (std::string word; words >> word;) frames.frames.push_back(writer.symbol(word));
    return frames.frames.empty() ? 0 : writer.stack(frames);
  }

  /// Ends the scene, the first time.
  const std::string& path() {
    if (!std::exchange(ended_, true)) {
      for (const Actor& actor : actors_) {
        if (watched) watch(actor);
      }
      writer.close();
    }
    return path_;
  }
  Json explain(std::vector<std::string> options = {}) {
    options.insert(options.begin(), {"explain", "--json", path()});
    return tool_json(options);
  }
  Json findings(std::vector<std::string> options = {}) {
    return explain(std::move(options))["findings"];
  }

 private:
  void watch(const Actor& actor) {
    constexpr Time interval = 5 * ms;
    constexpr Time sample_every = 4 * ms;
    Time until_sample = sample_every;
    const Step* last_seen = nullptr;
    auto step = actor.steps.begin();
    for (Time from = 0; from < actor.now; from += interval) {
      const Time to = std::min(actor.now, from + interval);
      domains::os::State state;
      bool blocked = false;
      for (;; ++step) {
        const Time begin = std::max(from, step->start);
        const Time part = std::min(to, step->start + step->length) - begin;
        blocked = blocked || (step->sort == Step::waiting && part > 0);
        if (step->sort == Step::queued) state.run_queue += part;
        if (step->sort == Step::throttled) state.throttled += part;
        if (step->sort == Step::running) {
          state.running += part;
          const bool follows_wait = step != actor.steps.begin() && step[-1].sort != Step::running;
          state.switches += follows_wait && step->start >= from ? 1 : 0;
          for (; until_sample <= part; until_sample += sample_every) {
            if (step->stack.empty()) continue;
            out.emit(actor.stream, begin + until_sample - 1,
                     domains::os::Sample{stack(step->stack), sample_every, false});
          }
          until_sample -= part;
        }
        if (step->start + step->length >= to) break;
      }
      const Step* seen = step->sort == Step::waiting ? &*step : nullptr;
      if (const Step* told = seen != nullptr ? seen : last_seen; told != nullptr && blocked) {
        state.wait = told->wait;
        state.stack = stack(told->stack);
        state.call = told->call.empty() ? 0 : writer.symbol(told->call);
        state.file = told->file.empty() ? 0 : writer.symbol(told->file);
        state.holder = told->holder;
      } else if (blocked) {
        state.wait = TELLTALE_OS_UNKNOWN;
      }
      last_seen = seen;
      out.emit_span(actor.stream, from, to - from, state);
    }
  }

  TempFolder folder_;
  std::string path_ = folder_ / "scene.tell";
  std::deque<Actor> actors_;
  bool ended_ = false;

 public:
  trace::Writer writer{path_};
  domains::Writer out{writer};
  trace::Writer::Process process = writer.add_process({.command = "scene", .pid = 100});
  bool watched = true;
};

/// 300 requests of 0.2 ms, with a wait for input after each. `trouble` comes in the 50th, the 150th
/// and the 250th.
inline void serve(Scene::Actor& actor, const std::function<void()>& trouble, bool in_spans = true) {
  for (int i = 0; i < 300; ++i) {
    const auto request = [&] {
      actor.does(runs(200 * us));
      if (i % 100 == 50) trouble();
    };
    in_spans ? actor.span("db.job", request) : request();
    actor.does(waits(TELLTALE_OS_POLL, 730 * us, "next_event loop", "epoll_wait"));
  }
}

inline std::string text_of(const Json& finding) { return finding.at("text"); }

}  // namespace telltale::test
