#include <telltale/telltale.hpp>

inline constinit telltale::Event<std::uint32_t> alloc{"vm.alloc", {"size"}};

int main() {
  for (std::uint32_t size = 1; size <= 100; ++size) alloc(size);
}
