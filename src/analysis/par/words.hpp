// The model's words that this analysis speaks throughout.
#pragma once

#include "model/messages/traffic.hpp"
#include "model/spans/sweep.hpp"

namespace telltale::analysis::par {

using model::Activity;
using model::add_time;
using model::Message;
using model::no_stream;
using model::nobody;
using model::Rank;
using model::Span;
using model::StreamTraffic;
using model::time_limit;
using model::Traffic;
using trace::ProcessId;
using trace::StreamId;

}  // namespace telltale::analysis::par
