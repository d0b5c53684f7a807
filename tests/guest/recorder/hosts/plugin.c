#include "telltale/telltale.h"

#if PLUGIN_VERSION == 1
TELLTALE_INSTANT(call, "plugin.call", "", "", (U32, n, ""))
#define CALL(n) call(n)
#else
TELLTALE_INSTANT(call, "plugin.call", "", "", (U32, n, ""), (STRING, extra, ""))
#define CALL(n) call(n, "new")
#endif

void plugin_call(uint32_t n) { CALL(n); }
