// libotf2 reports trouble through one global callback, which by default prints it.
#pragma once

#include <otf2/otf2.h>

#include <string>
#include <string_view>

namespace telltale::import::otf2 {

/// From now on the library prints nothing, and `last_error` says what went wrong.
void capture_errors();
/// The first complaint since the last call, which names the cause; the rest only pass it up.
std::string last_error();
/// Throws `trace::Error`, starting with `file`, unless `ok`.
void require(bool ok, std::string_view file);
inline void require(OTF2_ErrorCode code, std::string_view file) {
  if (code != OTF2_SUCCESS) require(false, file);
}

}  // namespace telltale::import::otf2
