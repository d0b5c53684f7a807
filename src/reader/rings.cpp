#include "reader/rings.hpp"

namespace telltale::trace {

// No writer makes rings yet.
std::shared_ptr<ring::File> find_ring(const Source& /*trace*/, FileWalk& /*walk*/) {
  return nullptr;
}
RingContents read_ring(const ring::File& /*file*/, const std::string& trace_name,
                       const RingRequest& /*request*/) {
  throw Error(trace_name + ": rings cannot be read yet");
}
bool is_ring(const Source& /*source*/) { return false; }
RingContents read_ring_alone(const Input& input) {
  throw Error(input.name + ": rings cannot be read yet");
}

}  // namespace telltale::trace
