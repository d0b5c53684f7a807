// All that the shared library has and the static one lacks. See recorder/first_recorder.hpp.

#include "guest/recorder/first_recorder.hpp"

#define TELLTALE_ADDRESS_OF(name) &telltale_##name,

extern "C" const telltale_functions telltale_functions_v2{
    &telltale_own_debug_info, &telltale_debug_v1, telltale::recorder::share_cursor,
    TELLTALE_FUNCTIONS(TELLTALE_ADDRESS_OF)};
