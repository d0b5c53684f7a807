/* Under TELLTALE_DISABLE each call is type-checked, is never evaluated, and gives zero. */
#ifndef TELLTALE_DETAIL_DISABLED_H
#define TELLTALE_DETAIL_DISABLED_H

#define TELLTALE_ZERO_(type, call) __extension__({ 0 ? (call) : (type)0; })

#define telltale_packed_emit(...) TELLTALE_ZERO_(void, telltale_packed_emit(__VA_ARGS__))
#define telltale_packed_emit_at(...) TELLTALE_ZERO_(void, telltale_packed_emit_at(__VA_ARGS__))
#define telltale_packed_begin(...) TELLTALE_ZERO_(void, telltale_packed_begin(__VA_ARGS__))
#define telltale_packed_end(...) TELLTALE_ZERO_(void, telltale_packed_end(__VA_ARGS__))
#define telltale_define(...) TELLTALE_ZERO_(int, telltale_define(__VA_ARGS__))
#define telltale_standard_type(...) \
  TELLTALE_ZERO_(telltale_type*, telltale_standard_type(__VA_ARGS__))
#define telltale_enabled(...) TELLTALE_ZERO_(bool, telltale_enabled(__VA_ARGS__))
#define telltale_emit(...) TELLTALE_ZERO_(int, telltale_emit(__VA_ARGS__))
#define telltale_emit_at(...) TELLTALE_ZERO_(int, telltale_emit_at(__VA_ARGS__))
#define telltale_begin(...) TELLTALE_ZERO_(int, telltale_begin(__VA_ARGS__))
#define telltale_end(...) TELLTALE_ZERO_(int, telltale_end(__VA_ARGS__))
#define telltale_move_span(...) TELLTALE_ZERO_(void, telltale_move_span(__VA_ARGS__))
#define telltale_now() TELLTALE_ZERO_(int64_t, telltale_now())
#define telltale_start(...) TELLTALE_ZERO_(int, telltale_start(__VA_ARGS__))
#define telltale_stop() TELLTALE_ZERO_(int, telltale_stop())
#define telltale_recording() TELLTALE_ZERO_(bool, telltale_recording())
#define telltale_flush() TELLTALE_ZERO_(int, telltale_flush())
#define telltale_snapshot(...) TELLTALE_ZERO_(int, telltale_snapshot(__VA_ARGS__))
#define telltale_take_heap_request() TELLTALE_ZERO_(bool, telltale_take_heap_request())
#define telltale_dump(...) TELLTALE_ZERO_(void, telltale_dump(__VA_ARGS__))
#define telltale_set_property(...) TELLTALE_ZERO_(int, telltale_set_property(__VA_ARGS__))
#define telltale_set_kinds(...) TELLTALE_ZERO_(int, telltale_set_kinds(__VA_ARGS__))
#define telltale_reset_kinds(...) TELLTALE_ZERO_(int, telltale_reset_kinds(__VA_ARGS__))
#define telltale_get_kinds(...) TELLTALE_ZERO_(size_t, telltale_get_kinds(__VA_ARGS__))
#define telltale_set_sampling(...) TELLTALE_ZERO_(int, telltale_set_sampling(__VA_ARGS__))
#define telltale_set_threshold(...) TELLTALE_ZERO_(int, telltale_set_threshold(__VA_ARGS__))
#define telltale_set_trigger(...) TELLTALE_ZERO_(int, telltale_set_trigger(__VA_ARGS__))
#define telltale_set_trigger_interval(...) \
  TELLTALE_ZERO_(void, telltale_set_trigger_interval(__VA_ARGS__))
#define telltale_stream_open(...) \
  TELLTALE_ZERO_(telltale_stream*, telltale_stream_open(__VA_ARGS__))
#define telltale_stream_open_task(...) \
  TELLTALE_ZERO_(telltale_stream*, telltale_stream_open_task(__VA_ARGS__))
#define telltale_stream_close(...) TELLTALE_ZERO_(void, telltale_stream_close(__VA_ARGS__))
#define telltale_stream_enter(...) \
  TELLTALE_ZERO_(telltale_stream*, telltale_stream_enter(__VA_ARGS__))
#define telltale_stream_current() TELLTALE_ZERO_(telltale_stream*, telltale_stream_current())
#define telltale_stream_switch(...) TELLTALE_ZERO_(void, telltale_stream_switch(__VA_ARGS__))
#define telltale_stream_name(...) TELLTALE_ZERO_(void, telltale_stream_name(__VA_ARGS__))
#define telltale_symbol(...) TELLTALE_ZERO_(uint32_t, telltale_symbol(__VA_ARGS__))
#define telltale_symbol_sized(...) TELLTALE_ZERO_(uint32_t, telltale_symbol_sized(__VA_ARGS__))
#define telltale_stack(...) TELLTALE_ZERO_(uint32_t, telltale_stack(__VA_ARGS__))
#define telltale_label(...) TELLTALE_ZERO_(void, telltale_label(__VA_ARGS__))
#define telltale_label_symbol(...) TELLTALE_ZERO_(void, telltale_label_symbol(__VA_ARGS__))
#define telltale_move_label(...) TELLTALE_ZERO_(void, telltale_move_label(__VA_ARGS__))
#define telltale_remove_label(...) TELLTALE_ZERO_(void, telltale_remove_label(__VA_ARGS__))
#define telltale_meter_open(...) TELLTALE_ZERO_(telltale_meter*, telltale_meter_open(__VA_ARGS__))
#define telltale_meter_add(...) TELLTALE_ZERO_(void, telltale_meter_add(__VA_ARGS__))
#define telltale_meter_close(...) TELLTALE_ZERO_(void, telltale_meter_close(__VA_ARGS__))

#endif
