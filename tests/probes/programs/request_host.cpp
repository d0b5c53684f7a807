// A linked host on libgc. Its one slow request holds a collection.
#include <gc/gc.h>
#include <unistd.h>

#include <cstdlib>

#include "telltale/telltale.hpp"

constinit telltale::Span<std::uint32_t> request{"app.request", {"id"}};

int main() {
  GC_INIT();
  GC_disable();
  for (std::uint32_t id = 0; id < 10; ++id) {
    const auto span = request.begin(id);
    std::free(std::malloc(100 + id));
    if (id != 7) continue;
    GC_enable();
    GC_gcollect();
    usleep(200'000);
  }
}
