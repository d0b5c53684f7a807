// Linkers' symbols as programmers would say them, and which of them are a library's.
#include <gtest/gtest.h>

#include "model/symbols/demangle.hpp"
#include "model/symbols/sites.hpp"

namespace telltale::model {
namespace {

bool is_librarys(const char* symbol) { return is_library_code({readable_name(symbol)}); }

TEST(ReadableName, LeavesOutArgumentsAndACompilersSuffixes) {
  EXPECT_EQ(readable_name("_ZN3app5TableIiE6insertEi"), "app::Table::insert");
  EXPECT_EQ(readable_name("_ZN12_GLOBAL__N_14loadB5cxx11Ev.isra.0"), "load");
  EXPECT_EQ(readable_name("_ZN3app3RowlsEi"), "app::Row::operator<<");
  EXPECT_EQ(readable_name("parse.constprop.3.cold"), "parse");
  EXPECT_EQ(readable_name("main.serve.func1"), "main.serve.func1");
}

TEST(ReadableName, ReadsBothOfRustsSchemes) {
  EXPECT_EQ(readable_name("_ZN5stock5Shelf7restock17h0123456789abcdefE"), "stock::Shelf::restock");
  EXPECT_EQ(readable_name("_RNvMCs1234_5stockINtB2_5ShelfyE7restock"), "stock::Shelf::restock");
}

TEST(LibraryCode, ARustMethodIsTheLibrarysOnlyIfItsTypeAndItsTraitAre) {
  EXPECT_TRUE(
      is_librarys("_ZN60_$LT$alloc..string..String$u20$as$u20$core..clone..Clone$GT$"
                  "5clone17h0123456789abcdefE"));
  EXPECT_FALSE(is_librarys(
      "_ZN51_$LT$stock..Shelf$u20$as$u20$core..clone..Clone$GT$5clone17h0123456789abcdefE"));
  EXPECT_TRUE(is_library_code(
      {"<<std::sync::Once>::call_once::{closure#0} as core::ops::FnOnce>::call_once"}));
}

}  // namespace
}  // namespace telltale::model
