// The `par` domain for C++. Each class is a span that lasts as long as the object; par.h says what
// the events mean.
#pragma once

#include <cstdint>

#include "telltale/fields.hpp"
#include "telltale/par.h"

namespace telltale::par {

inline constexpr std::int32_t none = TELLTALE_PAR_NONE;

enum class Operation : std::uint8_t {
  other = TELLTALE_PAR_OTHER,
  barrier = TELLTALE_PAR_BARRIER,
  broadcast = TELLTALE_PAR_BROADCAST,
  scatter = TELLTALE_PAR_SCATTER,
  gather = TELLTALE_PAR_GATHER,
  reduce = TELLTALE_PAR_REDUCE,
  allgather = TELLTALE_PAR_ALLGATHER,
  alltoall = TELLTALE_PAR_ALLTOALL,
  allreduce = TELLTALE_PAR_ALLREDUCE,
  reduce_scatter = TELLTALE_PAR_REDUCE_SCATTER,
  scan = TELLTALE_PAR_SCAN,
  signal = TELLTALE_PAR_SIGNAL,
};

/// What a spawn and its tasks have in common.
struct Message {
  std::int32_t sender = none;
  std::uint64_t id = 0;
  std::uint64_t size = 0;
  std::int32_t tag = 0;
};

/// What a send and its receive have in common.
struct Envelope {
  std::uint64_t size = 0;
  std::int32_t tag = 0;
  std::uint64_t communicator = 0;
};

/// One rank's part in a collective.
struct Part {
  Operation operation = Operation::other;
  std::uint64_t number = 0;
  std::uint64_t communicator = 0;
  std::int32_t root = none;
  std::uint64_t sent = 0;
  std::uint64_t received = 0;
};

namespace detail {

class Scoped {
 public:
  Scoped(const Scoped&) = delete;
  Scoped& operator=(const Scoped&) = delete;

 protected:
  explicit Scoped(Symbol name = {}) : name_(name.id) {}
  ~Scoped() = default;
  telltale_span* span() { return &span_; }
  [[nodiscard]] std::uint32_t name() const { return name_; }

 private:
  telltale_span span_{};
  std::uint32_t name_;
};

}  // namespace detail

// The functions are static, as are the types that they emit.

TELLTALE_INLINE void set_rank(std::uint32_t rank) { telltale_par_set_rank(rank); }
TELLTALE_INLINE void spawn(std::int32_t receiver, const Message& message,
                           std::uint32_t receivers = 1) {
  telltale_par_spawn(receiver, message.tag, message.id, message.size, receivers);
}
TELLTALE_INLINE void send(std::int32_t receiver, const Envelope& envelope) {
  telltale_par_send(receiver, envelope.communicator, envelope.tag, envelope.size);
}
TELLTALE_INLINE void receive(std::int32_t sender, const Envelope& envelope,
                             std::uint64_t posted = 0) {
  telltale_par_receive(sender, envelope.communicator, envelope.tag, envelope.size, posted);
}
TELLTALE_INLINE void post(std::uint64_t posted) { telltale_par_post(posted); }
TELLTALE_INLINE void request(std::uint64_t id) { telltale_par_request(id); }
TELLTALE_INLINE void sent(std::uint64_t id, bool cancelled = false) {
  telltale_par_sent(id, cancelled);
}
TELLTALE_INLINE void join(const Part& part) {
  telltale_par_join(static_cast<std::int64_t>(part.operation), part.communicator, part.number,
                    part.root, part.sent, part.received);
}
TELLTALE_INLINE void await(const Part& part) {
  telltale_par_await(static_cast<std::int64_t>(part.operation), part.communicator, part.number,
                     part.root);
}

class Task : detail::Scoped {
 public:
  explicit Task(Symbol task, const Message& cause = {}) : Scoped(task), cause_(cause) {
    telltale_par_task_begin(span(), name(), cause.tag, cause.sender, cause.id, cause.size);
  }
  ~Task() {
    telltale_par_task_end(span(), name(), cause_.tag, cause_.sender, cause_.id, cause_.size);
  }

 private:
  Message cause_;
};

class Collective : detail::Scoped {
 public:
  Collective(Symbol call, const Part& part) : Scoped(call), part_(part) {
    telltale_par_collective_begin(span(), name(), static_cast<std::int64_t>(part.operation),
                                  part.communicator, part.number, part.root, part.sent,
                                  part.received);
  }
  ~Collective() {
    telltale_par_collective_end(span(), name(), static_cast<std::int64_t>(part_.operation),
                                part_.communicator, part_.number, part_.root, part_.sent,
                                part_.received);
  }

 private:
  Part part_;
};

struct Idle : private detail::Scoped {
  Idle() { telltale_par_idle_begin(span()); }
  ~Idle() { telltale_par_idle_end(span()); }
};

struct Call : private detail::Scoped {
  explicit Call(Symbol call) : Scoped(call) { telltale_par_call_begin(span(), name()); }
  ~Call() { telltale_par_call_end(span(), name()); }
};

struct Wait : private detail::Scoped {
  explicit Wait(Symbol wait) : Scoped(wait) { telltale_par_wait_begin(span(), name()); }
  ~Wait() { telltale_par_wait_end(span(), name()); }
};

struct Region : private detail::Scoped {
  explicit Region(Symbol region) : Scoped(region) { telltale_par_region_begin(span(), name()); }
  ~Region() { telltale_par_region_end(span(), name()); }
};

struct Overhead : private detail::Scoped {
  explicit Overhead(Symbol work) : Scoped(work) { telltale_par_overhead_begin(span(), name()); }
  ~Overhead() { telltale_par_overhead_end(span(), name()); }
};

}  // namespace telltale::par
