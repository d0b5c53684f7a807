/* The C99 header, through the shared library. */
#include <string.h>

#include "telltale/telltale.h"

static const telltale_enumerator colours[] = {{-1, "red"}, {7, "blue"}};

TELLTALE_INSTANT(every, "test.every", "sample", "One of each", (U8, u8, ""), (STRING, text, ""),
                 (U32, u32, "bytes"), (U64, u64, ""), (I8, i8, ""), (I64, i64, ""),
                 (BOOL, flag, ""), (F32, f32, ""), (F64, f64, ""), (BYTES, raw, ""),
                 (ADDRESS, address, ""), (ENUM, colour, colours), (SYMBOL, symbol, ""),
                 (I16_ARRAY, shorts, ""), (TEXT, sized, ""), (ADDRESS64, wide, ""))
TELLTALE_SPAN(work, "test.work", "", "Some work", (U32, id, ""), (STRING, what, ""))
TELLTALE_COUNTER(level, "test.level", "", "A level", (I64, value, ""))
TELLTALE_UNTIMED(bare, "test.bare", "", "No fields")

int main(void) {
  const int16_t shorts[] = {-2, 300};
  telltale_span span;
  telltale_options options;
  int i;

  memset(&options, 0, sizeof options);
  options.file = "t.tell";
  if (every_enabled() || telltale_start(&options) != 0 || !every_enabled()) return 1;
  telltale_label((void*)0x10, "nursery");
  work_begin(&span, 1, NULL);
  for (i = 0; i < 2; ++i) {
    every(255, "text", 4000000000U, UINT64_MAX, -128, INT64_MIN, true, 1.5F, -2.25, "\0\xff", 2,
          (void*)0x10, -1, telltale_symbol("name"), shorts, 2, "sized text", 5,
          0xffff800000000001U);
    TELLTALE(bare());
  }
  work_end(&span, 1, "filled in");
  work_at(telltale_now(), 777, 2, "given");
  level(3);
  level_at(telltale_now(), 4);
  return telltale_stop();
}
