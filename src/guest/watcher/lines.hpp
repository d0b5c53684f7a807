// The watcher's end of its lines: waiting for requests from any number of hosts, at a cost for each
// that does not depend on that number.
#pragma once

#include "guest/os/memory.hpp"
#include "guest/watcher/messages.hpp"

namespace telltale::watcher {

/// The sockets of a watcher that is about to start.
struct Sockets {
  Address address;
  ring::Descriptor hosts_end;  ///< With a high number, which is in the address.
  ring::Descriptor own_end;
  ring::Descriptor listener;  ///< May be missing; hosts then have only the line.

  /// False, with errno set, if there can be no line.
  bool open();
};

class Lines {
 public:
  class Receiver {
   public:
    /// It has the secret.
    virtual void receive(const Request& /*request*/, Descriptors& /*descriptors*/) {}

   protected:
    ~Receiver() = default;
  };

  explicit Lines(Sockets& sockets);
  Lines(const Lines&) = delete;
  Lines& operator=(const Lines&) = delete;
  ~Lines();

  /// Passes on what has come, waiting up to `nanoseconds` for the first, or for good if that is
  /// negative. True if there may be more.
  bool poll(Receiver& receiver, std::int64_t nanoseconds);
  /// Makes `poll` return. Any thread.
  void interrupt() const;

  /// Whether any process still holds the line that is inherited.
  [[nodiscard]] bool is_held() const { return inherited_.ok(); }
  template <class Visit>
  void for_each_descriptor(Visit visit) const {
    for (const auto* const own : {&events_, &bell_, &inherited_, &listener_}) visit(own->get());
    for (int socket = 0; socket <= highest_caller_; ++socket) {
      if (caller_at(socket) != Caller::none) visit(socket);
    }
  }

 private:
  enum class Caller : std::uint8_t { none, stranger, host };

  void watch(int socket, std::uint32_t events) const;
  void accept_callers(Receiver& receiver);
  /// True if there may be more.
  bool read(int socket, Receiver& receiver);
  void hang_up(int socket);
  [[nodiscard]] Caller caller_at(int socket) const;

  static constexpr std::size_t most_descriptors = std::size_t{1} << 24;

  std::uint64_t secret_;
  ring::Descriptor events_;
  ring::Descriptor bell_;
  ring::Descriptor inherited_;
  ring::Descriptor listener_;
  ring::GrowingArray<Caller, 4096, most_descriptors> callers_{};  ///< By descriptor.
  int highest_caller_ = -1;
  /// The latest callers. One that has not given the secret by the time its turn comes round again
  /// is cut off, so that strangers cannot use up the descriptors.
  std::array<int, 64> newcomers_{};
  std::size_t next_newcomer_ = 0;
};

}  // namespace telltale::watcher
