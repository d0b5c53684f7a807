// The events of telltale/os.h as structs, for `domains::Reader` and `domains::Writer`.
#pragma once

#include <type_traits>

#include "domains/standard.hpp"
#include "telltale/os.h"

namespace telltale::domains::os {

#undef TELLTALE_OS_H
#define TELLTALE_DOMAIN "telltale/os.h"
#include "domains/derive.inc"

using State = derived::telltale_os_state_fields;
using Usage = derived::telltale_os_usage_fields;
using Sample = derived::telltale_os_sample_fields;
using Fault = derived::telltale_os_fault_fields;
using Memory = derived::telltale_os_memory_fields;
using Mappings = derived::telltale_os_mappings_fields;
using Polling = derived::telltale_os_polling_fields;

}  // namespace telltale::domains::os
