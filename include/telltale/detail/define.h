/* What TELLTALE_INSTANT and its kin expand to. Not an API. */
#ifndef TELLTALE_DETAIL_DEFINE_H
#define TELLTALE_DETAIL_DEFINE_H

/* clang-format off */

/* Each field type: its form, its telltale_field_type and its C type. */
#define TELLTALE_FIELD_U8 NUMBER_, TELLTALE_U8, uint8_t
#define TELLTALE_FIELD_U16 NUMBER_, TELLTALE_U16, uint16_t
#define TELLTALE_FIELD_U32 NUMBER_, TELLTALE_U32, uint32_t
#define TELLTALE_FIELD_U64 NUMBER_, TELLTALE_U64, uint64_t
#define TELLTALE_FIELD_I8 NUMBER_, TELLTALE_I8, int8_t
#define TELLTALE_FIELD_I16 NUMBER_, TELLTALE_I16, int16_t
#define TELLTALE_FIELD_I32 NUMBER_, TELLTALE_I32, int32_t
#define TELLTALE_FIELD_I64 NUMBER_, TELLTALE_I64, int64_t
#define TELLTALE_FIELD_F32 NUMBER_, TELLTALE_F32, float
#define TELLTALE_FIELD_F64 NUMBER_, TELLTALE_F64, double
#define TELLTALE_FIELD_BOOL NUMBER_, TELLTALE_BOOL, bool
#define TELLTALE_FIELD_ADDRESS NUMBER_, TELLTALE_ADDRESS, const void*
#define TELLTALE_FIELD_ADDRESS64 NUMBER_, TELLTALE_ADDRESS, uint64_t
#define TELLTALE_FIELD_SYMBOL NUMBER_, TELLTALE_SYMBOL, uint32_t
#define TELLTALE_FIELD_STACK NUMBER_, TELLTALE_STACK, uint32_t
#define TELLTALE_FIELD_ENUM NAMED_, TELLTALE_ENUM, int64_t
#define TELLTALE_FIELD_STRING CSTRING_, TELLTALE_STRING, char
#define TELLTALE_FIELD_TEXT SIZED_, TELLTALE_STRING, char
#define TELLTALE_FIELD_BYTES UNTYPED_, TELLTALE_BYTES, void
#define TELLTALE_FIELD_U8_ARRAY SIZED_, TELLTALE_ARRAY + TELLTALE_U8, uint8_t
#define TELLTALE_FIELD_U16_ARRAY SIZED_, TELLTALE_ARRAY + TELLTALE_U16, uint16_t
#define TELLTALE_FIELD_U32_ARRAY SIZED_, TELLTALE_ARRAY + TELLTALE_U32, uint32_t
#define TELLTALE_FIELD_U64_ARRAY SIZED_, TELLTALE_ARRAY + TELLTALE_U64, uint64_t
#define TELLTALE_FIELD_I8_ARRAY SIZED_, TELLTALE_ARRAY + TELLTALE_I8, int8_t
#define TELLTALE_FIELD_I16_ARRAY SIZED_, TELLTALE_ARRAY + TELLTALE_I16, int16_t
#define TELLTALE_FIELD_I32_ARRAY SIZED_, TELLTALE_ARRAY + TELLTALE_I32, int32_t
#define TELLTALE_FIELD_I64_ARRAY SIZED_, TELLTALE_ARRAY + TELLTALE_I64, int64_t
#define TELLTALE_FIELD_F32_ARRAY SIZED_, TELLTALE_ARRAY + TELLTALE_F32, float
#define TELLTALE_FIELD_F64_ARRAY SIZED_, TELLTALE_ARRAY + TELLTALE_F64, double

/* Each form: its telltale_field, parameters, arguments, and code to describe its part. */
#define TELLTALE_ENTRY_NUMBER_(code, type, name, unit) {#name, code, unit, NULL, 0},
#define TELLTALE_ENTRY_NAMED_(code, type, name, names) \
  {#name, code, "", names, sizeof(names) / sizeof((names)[0])},
#define TELLTALE_ENTRY_CSTRING_ TELLTALE_ENTRY_NUMBER_
#define TELLTALE_ENTRY_SIZED_ TELLTALE_ENTRY_NUMBER_
#define TELLTALE_ENTRY_UNTYPED_ TELLTALE_ENTRY_NUMBER_

#define TELLTALE_PARAMETER_NUMBER_(code, type, name, unit) , type name
#define TELLTALE_PARAMETER_NAMED_ TELLTALE_PARAMETER_NUMBER_
#define TELLTALE_PARAMETER_CSTRING_(code, type, name, unit) , const char* name
#define TELLTALE_PARAMETER_SIZED_(code, type, name, unit) , const type* name, size_t name##_length
#define TELLTALE_PARAMETER_UNTYPED_ TELLTALE_PARAMETER_SIZED_

#define TELLTALE_ARGUMENT_NUMBER_(code, type, name, unit) , name
#define TELLTALE_ARGUMENT_NAMED_ TELLTALE_ARGUMENT_NUMBER_
#define TELLTALE_ARGUMENT_CSTRING_ TELLTALE_ARGUMENT_NUMBER_
#define TELLTALE_ARGUMENT_SIZED_(code, type, name, unit) , name, name##_length
#define TELLTALE_ARGUMENT_UNTYPED_ TELLTALE_ARGUMENT_SIZED_

#define TELLTALE_MEASURE_NUMBER_(code, type, name, unit) telltale_size_ += sizeof(type);
#define TELLTALE_MEASURE_NAMED_ TELLTALE_MEASURE_NUMBER_
#define TELLTALE_MEASURE_CSTRING_(code, type, name, unit) \
  TELLTALE_MEASURE_PART_(name, (name) ? __builtin_strlen(name) : 0)
#define TELLTALE_MEASURE_SIZED_(code, type, name, unit) \
  TELLTALE_MEASURE_PART_(name, name##_length * sizeof(type))
#define TELLTALE_MEASURE_UNTYPED_(code, type, name, unit) TELLTALE_MEASURE_PART_(name, name##_length)
#define TELLTALE_MEASURE_PART_(name, bytes)         \
  telltale_parts_[telltale_count_].data = (name);   \
  telltale_parts_[telltale_count_].size = (bytes);  \
  telltale_size_ += 4 + telltale_parts_[telltale_count_++].size;

#define TELLTALE_STORE_NUMBER_(code, type, name, unit) \
  telltale_out_ = telltale_put(telltale_out_, &(name), sizeof(type));
#define TELLTALE_STORE_NAMED_ TELLTALE_STORE_NUMBER_
#define TELLTALE_STORE_CSTRING_(code, type, name, unit) \
  telltale_out_ = telltale_put(telltale_out_, &telltale_parts_[telltale_next_++].size, 4);
#define TELLTALE_STORE_SIZED_ TELLTALE_STORE_CSTRING_
#define TELLTALE_STORE_UNTYPED_ TELLTALE_STORE_CSTRING_

/* TELLTALE_EACH_(STEP, description, fields...) applies STEP, in each field's form, to that field.
 * The description rides along because C99 wants at least one variable argument. */
#define TELLTALE_SPREAD_(type, name, unit) TELLTALE_FIELD_##type, name, unit
#define TELLTALE_STEP_(step, field) TELLTALE_EXPANDED_(step, TELLTALE_SPREAD_ field)
#define TELLTALE_EXPANDED_(step, ...) TELLTALE_IN_FORM_(step, __VA_ARGS__)
#define TELLTALE_IN_FORM_(step, form, ...) step##form(__VA_ARGS__)
#define TELLTALE_EACH_0(step, text)
#define TELLTALE_EACH_1(step, text, field) TELLTALE_STEP_(step, field)
#define TELLTALE_EACH_2(s, t, f, ...) TELLTALE_STEP_(s, f) TELLTALE_EACH_1(s, t, __VA_ARGS__)
#define TELLTALE_EACH_3(s, t, f, ...) TELLTALE_STEP_(s, f) TELLTALE_EACH_2(s, t, __VA_ARGS__)
#define TELLTALE_EACH_4(s, t, f, ...) TELLTALE_STEP_(s, f) TELLTALE_EACH_3(s, t, __VA_ARGS__)
#define TELLTALE_EACH_5(s, t, f, ...) TELLTALE_STEP_(s, f) TELLTALE_EACH_4(s, t, __VA_ARGS__)
#define TELLTALE_EACH_6(s, t, f, ...) TELLTALE_STEP_(s, f) TELLTALE_EACH_5(s, t, __VA_ARGS__)
#define TELLTALE_EACH_7(s, t, f, ...) TELLTALE_STEP_(s, f) TELLTALE_EACH_6(s, t, __VA_ARGS__)
#define TELLTALE_EACH_8(s, t, f, ...) TELLTALE_STEP_(s, f) TELLTALE_EACH_7(s, t, __VA_ARGS__)
#define TELLTALE_EACH_9(s, t, f, ...) TELLTALE_STEP_(s, f) TELLTALE_EACH_8(s, t, __VA_ARGS__)
#define TELLTALE_EACH_10(s, t, f, ...) TELLTALE_STEP_(s, f) TELLTALE_EACH_9(s, t, __VA_ARGS__)
#define TELLTALE_EACH_11(s, t, f, ...) TELLTALE_STEP_(s, f) TELLTALE_EACH_10(s, t, __VA_ARGS__)
#define TELLTALE_EACH_12(s, t, f, ...) TELLTALE_STEP_(s, f) TELLTALE_EACH_11(s, t, __VA_ARGS__)
#define TELLTALE_EACH_13(s, t, f, ...) TELLTALE_STEP_(s, f) TELLTALE_EACH_12(s, t, __VA_ARGS__)
#define TELLTALE_EACH_14(s, t, f, ...) TELLTALE_STEP_(s, f) TELLTALE_EACH_13(s, t, __VA_ARGS__)
#define TELLTALE_EACH_15(s, t, f, ...) TELLTALE_STEP_(s, f) TELLTALE_EACH_14(s, t, __VA_ARGS__)
#define TELLTALE_EACH_16(s, t, f, ...) TELLTALE_STEP_(s, f) TELLTALE_EACH_15(s, t, __VA_ARGS__)
#define TELLTALE_PICK_(text, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, picked, ...) picked
#define TELLTALE_COUNT_(...) \
  TELLTALE_PICK_(__VA_ARGS__, 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0, ~)
#define TELLTALE_JOIN_(a, b) TELLTALE_PASTE_(a, b)
#define TELLTALE_PASTE_(a, b) a##b
#define TELLTALE_EACH_(step, ...) \
  TELLTALE_JOIN_(TELLTALE_EACH_, TELLTALE_COUNT_(__VA_ARGS__))(step, __VA_ARGS__)
#define TELLTALE_FIRST_(first, ...) first
#define TELLTALE_REST_(first, ...) __VA_ARGS__

/* A list of parameters or arguments without its leading comma, or `none()` if there are no fields.
 * No macro is given an empty argument, which C89 forbids. */
#define TELLTALE_LIST_(step, none, ...)                                                       \
  TELLTALE_PICK_(__VA_ARGS__, TELLTALE_SOME_, TELLTALE_SOME_, TELLTALE_SOME_, TELLTALE_SOME_, \
                 TELLTALE_SOME_, TELLTALE_SOME_, TELLTALE_SOME_, TELLTALE_SOME_,              \
                 TELLTALE_SOME_, TELLTALE_SOME_, TELLTALE_SOME_, TELLTALE_SOME_,              \
                 TELLTALE_SOME_, TELLTALE_SOME_, TELLTALE_SOME_, TELLTALE_SOME_,              \
                 TELLTALE_NONE_, ~)(none, ~ TELLTALE_EACH_(step, __VA_ARGS__))
#define TELLTALE_SOME_(none, ...) TELLTALE_REST_(__VA_ARGS__)
#define TELLTALE_NONE_(none, ...) none()
#define TELLTALE_VOID_() void
#define TELLTALE_NOTHING_()

#define TELLTALE_MEASURE_ALL_(...)                                  \
  telltale_part telltale_parts_[TELLTALE_COUNT_(__VA_ARGS__) + 1];  \
  size_t telltale_size_ = 0, telltale_count_ = 0, telltale_next_ = 0; \
  unsigned char* telltale_out_;                                     \
  telltale_parts_[0].data = NULL, telltale_parts_[0].size = 0;      \
  TELLTALE_EACH_(TELLTALE_MEASURE_, __VA_ARGS__)

/* Stores the fields, and then the parts, in telltale_row_. */
#define TELLTALE_FILL_ROW_(...)                                                       \
  telltale_out_ = telltale_row_.fields;                                               \
  TELLTALE_EACH_(TELLTALE_STORE_, __VA_ARGS__)                                        \
  for (telltale_next_ = 0; telltale_next_ < telltale_count_; ++telltale_next_) {      \
    telltale_out_ = telltale_put(telltale_out_, telltale_parts_[telltale_next_].data, \
                                 telltale_parts_[telltale_next_].size);               \
  }

/* Packs the fields on the stack and gives them to the library by `call`. */
#define TELLTALE_PACKED_(call, ...)                                             \
  unsigned char telltale_fields_[8 * TELLTALE_COUNT_(__VA_ARGS__) + 1] = {0};   \
  TELLTALE_MEASURE_ALL_(__VA_ARGS__)                                            \
  telltale_out_ = telltale_fields_;                                             \
  TELLTALE_EACH_(TELLTALE_STORE_, __VA_ARGS__)                                  \
  (void)telltale_size_, (void)telltale_count_, (void)telltale_next_, (void)telltale_out_; \
  call;

#define TELLTALE_DEFINE_TYPE_(shape, id, name, kind, ...)                                        \
  static const telltale_field id##_fields_[] __attribute__((unused)) = {                         \
      TELLTALE_EACH_(TELLTALE_ENTRY_, __VA_ARGS__){NULL, 0, NULL, NULL, 0}};                     \
  static telltale_type id##_type __attribute__((unused)) = {                                     \
      &telltale_unregistered_gate, name, kind, TELLTALE_FIRST_(__VA_ARGS__, ~), shape,           \
      id##_fields_, TELLTALE_COUNT_(__VA_ARGS__), 0, 0};                                         \
  TELLTALE_INLINE bool id##_gate_on_(void) {                                                     \
    return (telltale_load_gate(&id##_type.gate) & TELLTALE_GATE_ON) != 0;                        \
  }                                                                                              \
  TELLTALE_INLINE bool id##_enabled(void) { return id##_gate_on_() && telltale_enabled(&id##_type); }

#define TELLTALE_DEFINE_POINT_(shape, timed, id, name, kind, ...)                                \
  TELLTALE_DEFINE_TYPE_(shape, id, name, kind, __VA_ARGS__)                                      \
  TELLTALE_COLD void id##_detour_(                                                               \
      TELLTALE_LIST_(TELLTALE_PARAMETER_, TELLTALE_VOID_, __VA_ARGS__)) {                        \
    TELLTALE_PACKED_(telltale_packed_emit(&id##_type, telltale_fields_, telltale_parts_),        \
                     __VA_ARGS__)                                                                \
  }                                                                                              \
  TELLTALE_INLINE void id(TELLTALE_LIST_(TELLTALE_PARAMETER_, TELLTALE_VOID_, __VA_ARGS__)) {    \
    const uint32_t telltale_gate_ = telltale_load_gate(&id##_type.gate);                         \
    if (telltale_gate_ & TELLTALE_GATE_ON) {                                                     \
      telltale_row telltale_row_ = {NULL, 0, NULL};                                              \
      TELLTALE_MEASURE_ALL_(__VA_ARGS__)                                                         \
      if (!telltale_row_open(&telltale_row_, telltale_gate_, telltale_size_, timed)) {           \
        id##_detour_(TELLTALE_LIST_(TELLTALE_ARGUMENT_, TELLTALE_NOTHING_, __VA_ARGS__));        \
        return;                                                                                  \
      }                                                                                          \
      TELLTALE_FILL_ROW_(__VA_ARGS__)                                                            \
      telltale_row_commit(&telltale_row_);                                                       \
    }                                                                                            \
  }                                                                                              \
  TELLTALE_INLINE void id##_at(                                                                  \
      int64_t telltale_time_ TELLTALE_EACH_(TELLTALE_PARAMETER_, __VA_ARGS__)) {                 \
    if (id##_gate_on_()) {                                                                       \
      TELLTALE_PACKED_(telltale_packed_emit_at(&id##_type, telltale_time_, 0, telltale_fields_,  \
                                               telltale_parts_), __VA_ARGS__)                    \
    }                                                                                            \
  }

#define TELLTALE_DEFINE_SPAN_(id, name, kind, ...)                                               \
  TELLTALE_DEFINE_TYPE_(TELLTALE_SHAPE_SPAN, id, name, kind, __VA_ARGS__)                        \
  TELLTALE_COLD void id##_begin_detour_(                                                         \
      telltale_span* telltale_span_ TELLTALE_EACH_(TELLTALE_PARAMETER_, __VA_ARGS__)) {          \
    TELLTALE_PACKED_(telltale_packed_begin(telltale_span_, &id##_type, telltale_fields_,         \
                                           telltale_parts_), __VA_ARGS__)                        \
  }                                                                                              \
  TELLTALE_COLD void id##_end_detour_(                                                           \
      telltale_span* telltale_span_ TELLTALE_EACH_(TELLTALE_PARAMETER_, __VA_ARGS__)) {          \
    TELLTALE_PACKED_(telltale_packed_end(telltale_span_, telltale_fields_, telltale_parts_),     \
                     __VA_ARGS__)                                                                \
  }                                                                                              \
  TELLTALE_INLINE void id##_begin(                                                               \
      telltale_span* telltale_span_ TELLTALE_EACH_(TELLTALE_PARAMETER_, __VA_ARGS__)) {          \
    const uint32_t telltale_gate_ = telltale_load_gate(&id##_type.gate);                         \
    if (telltale_gate_ & TELLTALE_GATE_ON) {                                                     \
      telltale_row telltale_row_ = {NULL, 0, NULL};                                              \
      TELLTALE_MEASURE_ALL_(__VA_ARGS__)                                                         \
      if (!telltale_span_open(&telltale_row_, telltale_span_, telltale_gate_, telltale_size_)) { \
        id##_begin_detour_(telltale_span_ TELLTALE_EACH_(TELLTALE_ARGUMENT_, __VA_ARGS__));      \
        return;                                                                                  \
      }                                                                                          \
      TELLTALE_FILL_ROW_(__VA_ARGS__)                                                            \
      telltale_span_publish(&telltale_row_, telltale_span_);                                     \
    } else {                                                                                     \
      telltale_span_->tag = 0;                                                                   \
    }                                                                                            \
  }                                                                                              \
  TELLTALE_INLINE void id##_end(                                                                 \
      telltale_span* telltale_span_ TELLTALE_EACH_(TELLTALE_PARAMETER_, __VA_ARGS__)) {          \
    if (telltale_span_->tag != 0) {                                                              \
      telltale_row telltale_row_ = {NULL, 0, NULL};                                              \
      TELLTALE_MEASURE_ALL_(__VA_ARGS__)                                                         \
      if (telltale_span_close(&telltale_row_, telltale_span_, &id##_type.gate, telltale_size_)) {\
        TELLTALE_FILL_ROW_(__VA_ARGS__)                                                          \
        telltale_span_commit(&telltale_row_, telltale_span_);                                    \
      } else if (telltale_span_->tag != 0) {                                                     \
        id##_end_detour_(telltale_span_ TELLTALE_EACH_(TELLTALE_ARGUMENT_, __VA_ARGS__));        \
      }                                                                                          \
    }                                                                                            \
  }                                                                                              \
  TELLTALE_INLINE void id##_at(int64_t telltale_time_, int64_t telltale_duration_                \
                               TELLTALE_EACH_(TELLTALE_PARAMETER_, __VA_ARGS__)) {               \
    if (id##_gate_on_()) {                                                                       \
      TELLTALE_PACKED_(telltale_packed_emit_at(&id##_type, telltale_time_, telltale_duration_,   \
                                               telltale_fields_, telltale_parts_), __VA_ARGS__)  \
    }                                                                                            \
  }

/* clang-format on */

#endif
