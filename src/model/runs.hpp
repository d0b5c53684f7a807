// How reports speak of runs. The reader tells them apart: see `trace::Reader::runs`.
#pragma once

#include <string>

#include "base/json.hpp"
#include "telltale/reader.hpp"

namespace telltale::model {

/// By its files: "a.tell", or "job.0.tell and 3 more files". Its number too, if they hold others.
std::string run_name(const trace::Reader& reader, trace::RunId run);

/// Adds the member `runs`: for each, its `name`, `files`, `processes`, `start_ns` and `end_ns`.
void write_runs(Json& json, const trace::Reader& reader);

}  // namespace telltale::model
