// For tests that need something installed. CI installs all of scripts/packages.txt, so there a
// missing package is a failure; elsewhere the test is skipped.
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <string_view>

#include "support/process.hpp"

namespace telltale::test {

inline bool under_ci() {
  const char* value = std::getenv("CI");
  return value != nullptr && std::string_view(value) == "true";
}

}  // namespace telltale::test

#define TELLTALE_REQUIRE_INSTALLED(is_installed, what)                         \
  do {                                                                         \
    if (is_installed) break;                                                   \
    if (::telltale::test::under_ci()) FAIL() << (what) << " is not installed"; \
    GTEST_SKIP() << (what) << " is not installed";                             \
  } while (false)

#define TELLTALE_REQUIRE_PROGRAM(name) \
  TELLTALE_REQUIRE_INSTALLED(::telltale::test::on_path(name), name)
