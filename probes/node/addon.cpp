// The addon that attach.cjs loads, once for each thread. It records measures and the long turns of
// the thread's event loop.
#include <node_api.h>
#include <uv.h>

#include <array>
#include <cstdlib>
#include <string_view>
#include <utility>

#include "node/collector.hpp"
#include "probe.hpp"
#include "telltale/telltale.hpp"

namespace telltale::probe::node {
namespace {

constinit Span<std::string_view> measure_span{
    "node.measure", {"name"}, {.description = "A performance.measure"}};
constinit Span<> stall_span{"node.stall",
                            {},
                            {.description = "A turn of the event loop that kept others waiting",
                             .threshold_ns = 20'000'000}};

/// A turn is all that the loop does from the end of one wait to the start of the next.
class LoopWatch {
 public:
  void start(napi_env env) {
    if (napi_get_uv_event_loop(env, &loop_) != napi_ok) return;
    uv_prepare_init(loop_, &before_wait_);
    before_wait_.data = this;
    uv_prepare_start(&before_wait_, [](uv_prepare_t* handle) {
      static_cast<LoopWatch*>(handle->data)->end_turn();
    });
    uv_unref(reinterpret_cast<uv_handle_t*>(&before_wait_));
    // A worker's loop cannot close while it has a handle.
    napi_add_async_cleanup_hook(
        env,
        [](napi_async_cleanup_hook_handle hook, void* self) {
          static_cast<LoopWatch*>(self)->stop(hook);
        },
        this, nullptr);
  }

  void end_turn() {
    if (loop_ == nullptr) return;
    const std::int64_t now = telltale_now();
    const auto idle = static_cast<std::int64_t>(uv_metrics_idle_time(loop_));
    const std::int64_t start = wait_began_ + idle - std::exchange(idle_, idle);
    if (std::exchange(wait_began_, now) != 0) stall_span.at(start, now - start);
  }

 private:
  void stop(napi_async_cleanup_hook_handle hook) {
    end_turn();
    loop_ = nullptr;
    detach_collector();
    before_wait_.data = hook;
    uv_close(reinterpret_cast<uv_handle_t*>(&before_wait_), [](uv_handle_t* handle) {
      napi_remove_async_cleanup_hook(static_cast<napi_async_cleanup_hook_handle>(handle->data));
    });
  }

  uv_loop_t* loop_ = nullptr;
  uv_prepare_t before_wait_{};
  std::int64_t wait_began_ = 0;  ///< 0 while the main script runs.
  std::int64_t idle_ = 0;
};

constinit thread_local LoopWatch loop_watch;
constinit thread_local bool is_attached = false;

class Arguments {
 public:
  Arguments(napi_env env, napi_callback_info call) : env_(env) {
    std::size_t count = values_.size();
    napi_get_cb_info(env, call, &count, values_.data(), nullptr, nullptr);
  }

  /// Valid until the next call.
  std::string_view text(std::size_t index) {
    std::size_t size = 0;
    napi_get_value_string_utf8(env_, values_[index], text_.data(), text_.size(), &size);
    return {text_.data(), size};
  }
  [[nodiscard]] double number(std::size_t index) const {
    double value = 0;
    napi_get_value_double(env_, values_[index], &value);
    return value;
  }
  [[nodiscard]] std::int64_t nanoseconds(std::size_t index) const {
    constexpr double longest = 1e12;
    const double milliseconds = number(index);
    return milliseconds > -longest && milliseconds < longest
               ? static_cast<std::int64_t>(milliseconds * 1e6)
               : 0;
  }

 private:
  napi_env env_;
  std::array<napi_value, 4> values_{};
  std::array<char, 1024> text_;
};

/// attach(version, the heap's name, the minor kind, the major kind)
napi_value attach(napi_env env, napi_callback_info call) {
  if (std::exchange(is_attached, true)) return nullptr;
  Arguments arguments(env, call);
  const Kinds kinds{static_cast<int>(arguments.number(2)), static_cast<int>(arguments.number(3))};
  const bool is_main = arguments.text(1) == "main";
  if (attach_collector(symbol(arguments.text(1)).id, kinds) && is_main) {
    announce_runtime("node", arguments.text(0));
  }
  loop_watch.start(env);
  if (is_main) std::atexit([] { loop_watch.end_turn(); });  // process.exit runs no clean-up hook.
  return nullptr;
}

/// measure(name, how long ago it began, its duration), in milliseconds.
napi_value measure(napi_env env, napi_callback_info call) {
  const std::int64_t now = telltale_now();
  Arguments arguments(env, call);
  measure_span.at(now - arguments.nanoseconds(1), arguments.nanoseconds(2), arguments.text(0));
  return nullptr;
}

}  // namespace
}  // namespace telltale::probe::node

TELLTALE_PROBE_EXPORT napi_value napi_register_module_v1(napi_env env, napi_value exports) {
  namespace node = telltale::probe::node;
  for (const auto& [name, callback] :
       {std::pair("attach", &node::attach), {"measure", &node::measure}}) {
    napi_value function = nullptr;
    napi_create_function(env, name, NAPI_AUTO_LENGTH, callback, nullptr, &function);
    napi_set_named_property(env, exports, name, function);
  }
  return exports;
}
