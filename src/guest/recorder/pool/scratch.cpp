#include "guest/recorder/pool/scratch.hpp"

#include "guest/os/memory.hpp"

namespace telltale::recorder {
namespace {

// Taking and returning are read-modify-writes, which order one user's writes before the next's.
std::array<ring::Shared<std::uint8_t*>, 4> spare_workspaces;

}  // namespace

Scratch::Scratch() {
  for (auto& spare : spare_workspaces) {
    if (std::uint8_t* const taken = spare.exchange(nullptr)) {
      memory_ = {taken, size()};
      return;
    }
  }
  memory_ = ring::map_private(size());
}

Scratch::~Scratch() {
  for (auto& spare : spare_workspaces) {
    if (spare.replace(nullptr, memory_.data())) return;
  }
  ring::unmap(memory_);
}

}  // namespace telltale::recorder
