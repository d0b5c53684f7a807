#include <iostream>
#include <telltale/reader.hpp>

int main(int /*argc*/, char** argv) {
  std::cout << telltale::trace::Reader(argv[1]).totals().events << '\n';
}
