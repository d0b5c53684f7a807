// Usage: make_sample PATH EVENTS THREADS [everything]
#include <cstdio>

#include "sample.hpp"

int main(int argc, char** argv) {
  if (argc < 4) {
    std::fputs("usage: make_sample PATH EVENTS THREADS [everything]\n", stderr);
    return 2;
  }
  telltale::test::SampleTrace sample(argv[1], std::stoul(argv[3]));
  sample.add_events(std::stoull(argv[2]));
  if (argc > 4) sample.add_other_domains();
  sample.writer().close();
}
