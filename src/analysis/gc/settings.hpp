// What a runtime calls the setting that a finding's advice is about.
#pragma once

#include "model/finding.hpp"

namespace telltale::analysis::gc {

/// False for fragmentation in a runtime that compacts, where unused room is only policy.
bool is_sound_for_runtime(const trace::Reader& reader, const model::Finding& finding);

/// Adds to the advice, if the finding's process has the property `runtime` and a setting applies.
void name_setting(const trace::Reader& reader, model::Finding& finding);

}  // namespace telltale::analysis::gc
