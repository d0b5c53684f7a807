// Records CRuby's collector, through its internal events, which Ruby code cannot reach. A cycle is
// many pauses: marking may be incremental, and sweeping is lazy. The hook runs inside the
// collector, so it must not allocate an object.
#include <ruby.h>
#include <ruby/debug.h>
#include <ruby/version.h>

#include <array>
#include <cstring>
#include <string_view>

#include "probe.hpp"
#include "telltale/gc.h"

namespace telltale::probe::ruby {
namespace {

/// A shorter step has no stack, unless it begins a cycle.
constexpr std::int64_t least_pause_with_stack = 100'000;

VALUE key(const char* name) {
  return rb_id2sym(rb_intern2(name, static_cast<long>(std::strlen(name))));
}

std::string_view text_of(VALUE string) {
  if (!RB_TYPE_P(string, RUBY_T_STRING)) return {};
  return {RSTRING_PTR(string), static_cast<std::size_t>(RSTRING_LEN(string))};
}

std::uint32_t current_stack() {
  std::array<VALUE, deepest_stack> frames;
  std::array<int, deepest_stack> lines;
  std::array<std::uint64_t, deepest_stack> symbols;
  const int count =
      rb_profile_frames(0, static_cast<int>(frames.size()), frames.data(), lines.data());
  std::size_t depth = 0;
  for (int i = 0; i < count; ++i) {
    // A method that is written in C has no path.
    const std::string_view path = text_of(rb_profile_frame_path(frames[i]));
    if (path.empty()) continue;
    symbols[depth++] = frame_symbol(text_of(rb_profile_frame_label(frames[i])), path, lines[i]);
  }
  return depth != 0 ? telltale_stack(symbols.data(), depth, false) : 0;
}

/// The lock of the virtual machine guards it.
class Collector {
 public:
  void prepare() {
    keys_ = {key("major_by"),
             key("gc_by"),
             key("heap_live_slots"),
             key("heap_available_slots"),
             key("heap_allocated_pages"),
             key("total_allocated_objects")};
    const VALUE constants = rb_const_get(rb_mGC, rb_intern2("INTERNAL_CONSTANTS", 18));
    page_size_ = rb_num2ulong(rb_hash_aref(constants, key("HEAP_PAGE_SIZE")));
    mark_ = telltale_symbol("mark");
    sweep_ = telltale_symbol("sweep");
    step_ = telltale_symbol("step");
    // The first call of each makes its symbols.
    rb_gc_latest_gc_info(keys_.cause);
    report_heap();
  }

  void enter() {
    entered_ = telltale_now();
    began_cycle_ = false;
    telltale_gc_pause_begin(&pause_, TELLTALE_GC_WORLD, step_, false);
    telltale_gc_phase_begin(&phase_, is_marking_ ? mark_ : sweep_);
  }

  void exit() {
    telltale_gc_phase_end(&phase_, is_marking_ ? mark_ : sweep_);
    if ((began_cycle_ || telltale_now() - entered_ >= least_pause_with_stack) &&
        telltale_gc_caller_enabled()) {
      if (const std::uint32_t stack = current_stack()) telltale_gc_caller(stack);
    }
    telltale_gc_pause_end(&pause_, TELLTALE_GC_WORLD, began_cycle_ ? cause_ : step_, false);
  }

  void begin_cycle() {
    const VALUE cause = rb_gc_latest_gc_info(keys_.cause);
    cause_ = RB_SYMBOL_P(cause) ? telltale_symbol(rb_id2name(rb_sym2id(cause))) : 0;
    generation_ = RB_NIL_P(rb_gc_latest_gc_info(keys_.major)) ? 0 : TELLTALE_GC_FULL;
    began_cycle_ = true;
    is_marking_ = true;
    report_heap();
    telltale_gc_collection_begin(&cycle_, cause_, generation_, 0, 0, 0);
  }

  void end_marking() {
    telltale_gc_phase_end(&phase_, mark_);
    is_marking_ = false;
    telltale_gc_phase_begin(&phase_, sweep_);
  }

  void end_cycle() {
    telltale_gc_collection_end(&cycle_, cause_, generation_, 0, 0, 0);
    report_heap();
  }

 private:
  struct Keys {
    VALUE major, cause, live_slots, slots, pages, allocated_objects;
  };

  /// Of the objects' slots: what strings and arrays get from malloc is not in it.
  void report_heap() const {
    const std::uint64_t committed = rb_gc_stat(keys_.pages) * page_size_;
    const double slot_size = static_cast<double>(committed) /
                             static_cast<double>(std::max<std::size_t>(rb_gc_stat(keys_.slots), 1));
    const auto bytes_of = [&](VALUE count) {
      return static_cast<std::uint64_t>(static_cast<double>(rb_gc_stat(count)) * slot_size);
    };
    telltale_gc_heap(0, bytes_of(keys_.live_slots), committed, 0);
    telltale_gc_allocated(bytes_of(keys_.allocated_objects));
  }

  Keys keys_{};
  std::uint64_t page_size_ = 0;
  std::uint32_t mark_ = 0;
  std::uint32_t sweep_ = 0;
  std::uint32_t step_ = 0;

  telltale_span cycle_{};
  std::uint32_t cause_ = 0;
  std::int32_t generation_ = 0;
  bool is_marking_ = false;

  telltale_span pause_{};
  telltale_span phase_{};
  std::int64_t entered_ = 0;
  bool began_cycle_ = false;
};

constinit Collector collector;

void on_event(rb_event_flag_t event, VALUE /*data*/, VALUE /*self*/, ID /*method*/,
              VALUE /*owner*/) {
  if (event == RUBY_INTERNAL_EVENT_GC_ENTER) collector.enter();
  if (event == RUBY_INTERNAL_EVENT_GC_START) collector.begin_cycle();
  if (event == RUBY_INTERNAL_EVENT_GC_END_MARK) collector.end_marking();
  if (event == RUBY_INTERNAL_EVENT_GC_END_SWEEP) collector.end_cycle();
  if (event == RUBY_INTERNAL_EVENT_GC_EXIT) collector.exit();
}

}  // namespace
}  // namespace telltale::probe::ruby

// NOLINTNEXTLINE(readability-identifier-naming): Ruby names it after the file.
TELLTALE_PROBE_EXPORT void Init_ruby() {
  namespace probe = telltale::probe;
  // The layout of strings, and even the value of nil, differ between versions.
  if (ruby_api_version[0] != RUBY_API_VERSION_MAJOR ||
      ruby_api_version[1] != RUBY_API_VERSION_MINOR)
    return;
  probe::announce_runtime("ruby", ruby_version);
  probe::ruby::collector.prepare();
  rb_add_event_hook(probe::ruby::on_event,
                    RUBY_INTERNAL_EVENT_GC_ENTER | RUBY_INTERNAL_EVENT_GC_START |
                        RUBY_INTERNAL_EVENT_GC_END_MARK | RUBY_INTERNAL_EVENT_GC_END_SWEEP |
                        RUBY_INTERNAL_EVENT_GC_EXIT,
                    RUBY_Qnil);
}
