// What a runtime calls the setting that a finding's advice is about.
#pragma once

#include "model/finding.hpp"

namespace telltale::analysis::gc {

/// Adds to the advice, if the finding's process has the property `runtime` and a setting applies.
void name_setting(const trace::Reader& reader, model::Finding& finding);

}  // namespace telltale::analysis::gc
