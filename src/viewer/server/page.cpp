#include "viewer/server/page.hpp"

// A compiler cache cannot see what the assembler reads. This changes whenever that does.
#include "page/digest.h"

#define TELLTALE_EMBED(symbol, file)                                          \
  asm(".pushsection .rodata\n.hidden " #symbol "\n" #symbol                   \
      ":\n"                                                                   \
      ".incbin \"" TELLTALE_PAGE_FOLDER "/" file "\"\n.byte 0\n.popsection"); \
  extern "C" __attribute__((visibility("hidden"))) const char symbol[]  // NOLINT(*-parentheses)

TELLTALE_EMBED(telltale_page_script, "viewer.js");
TELLTALE_EMBED(telltale_page_style, "viewer.css");

namespace telltale::view {

std::string_view page_script() { return telltale_page_script; }
std::string_view page_style() { return telltale_page_style; }

}  // namespace telltale::view
