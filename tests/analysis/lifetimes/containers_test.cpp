#include <gtest/gtest.h>

#include <map>
#include <random>
#include <set>

#include "analysis/lifetimes/address_map.hpp"
#include "analysis/lifetimes/distribution.hpp"

namespace telltale::lifetimes::testing {
namespace {

TEST(AddressMap, AgreesWithAnOrderedMap) {
  std::mt19937_64 random(1);
  AddressMap map;
  std::map<std::uint64_t, std::uint32_t> model;
  for (std::uint32_t value = 1; value < 30'000; ++value) {
    const std::uint64_t address = random() % 5000 - (value % 2 == 0 ? 0 : 5000);
    const std::uint32_t held = model.contains(address) ? model[address] : 0;
    ASSERT_EQ(map.find(address), held);
    if (value % 100 == 0) {
      const std::uint64_t size = value % 3000 == 0 ? ~std::uint64_t{0} : random() % 700;
      std::set<std::uint32_t> removed;
      map.remove_range(address, size, [&](std::uint32_t each) { removed.insert(each); });
      const std::size_t expected = std::erase_if(model, [&](const auto& entry) {
        return entry.first >= address && entry.first - address < size;
      });
      ASSERT_EQ(removed.size(), expected);
    } else if (value % 3 == 0) {
      ASSERT_EQ(map.remove(address), held);
      model.erase(address);
    } else {
      ASSERT_EQ(map.exchange(address, model[address] = value), held);
    }
  }
}

TEST(Distribution, PercentilesAreLowByLessThanASixteenth) {
  for (std::uint64_t value = 1; value < std::uint64_t{1} << 62; value = value * 3 / 2 + 1) {
    Distribution values;
    for (const std::uint64_t each : {std::uint64_t{0}, value, 2 * value}) values.add(each);
    EXPECT_LE(values.percentile(50), value);
    EXPECT_LE(value - values.percentile(50), value / 16);
  }
}

}  // namespace
}  // namespace telltale::lifetimes::testing
