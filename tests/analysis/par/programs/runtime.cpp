// A runtime of one rank, which uses all of par.hpp and learns its rank late.
#include "telltale/par.hpp"
#include "telltale/telltale.hpp"

int main() {
  namespace par = telltale::par;
  constexpr std::int32_t rank = 1207;
  const par::Message message{.sender = rank, .id = 41, .size = 96, .tag = 3};
  {
    const par::Task task(telltale::symbol("first"));
    const par::Overhead packing(telltale::symbol("pack"));
    par::spawn(rank, message);
  }
  { const par::Idle idle; }
  const par::Task task(telltale::symbol("second"), message);
  const par::Region region(telltale::symbol("exchange"));
  {
    const par::Call call(telltale::symbol("echo"));
    par::send(rank, {.size = 8, .tag = 5});
    par::receive(rank, {.size = 8, .tag = 5});
  }
  const par::Collective barrier(telltale::symbol("meet"), {.operation = par::Operation::barrier});
  par::set_rank(rank);
}
