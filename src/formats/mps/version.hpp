// Tells from a file's first bytes whether it is an MPS log, and of which version.
#pragma once

#include <string>
#include <string_view>

#include "formats/mps/table.hpp"

namespace telltale::import::mps {

enum class Form : std::uint8_t { binary, text };

struct Identity {
  const Table* table = nullptr;  ///< The best fit, if any record fits.
  std::string refusal = {};      ///< Why it cannot be read, though it is a log.
  bool stated = false;           ///< By an EventInit record; otherwise inferred.
  bool convincing = false;       ///< Enough fits to take the file for a log unasked.
};

Identity identify(Form form, std::string_view head);

}  // namespace telltale::import::mps
