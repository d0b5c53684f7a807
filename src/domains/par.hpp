// The events of telltale/par.h as structs, for `domains::Reader` and `domains::Writer`.
#pragma once

#include <type_traits>

#include "domains/standard.hpp"
#include "telltale/par.h"

namespace telltale::domains::par {

#undef TELLTALE_PAR_H
#define TELLTALE_DOMAIN "telltale/par.h"
#include "domains/derive.inc"

using Task = derived::telltale_par_task_fields;
using Spawn = derived::telltale_par_spawn_fields;
using Overhead = derived::telltale_par_overhead_fields;
using Untraced = derived::telltale_par_untraced_fields;
using Idle = derived::telltale_par_idle_fields;
using Region = derived::telltale_par_region_fields;
using Call = derived::telltale_par_call_fields;
using Send = derived::telltale_par_send_fields;
using Post = derived::telltale_par_post_fields;
using Receive = derived::telltale_par_receive_fields;
using Collective = derived::telltale_par_collective_fields;
using Wait = derived::telltale_par_wait_fields;
using Request = derived::telltale_par_request_fields;
using Sent = derived::telltale_par_sent_fields;
using Join = derived::telltale_par_join_fields;
using Await = derived::telltale_par_await_fields;

}  // namespace telltale::domains::par
