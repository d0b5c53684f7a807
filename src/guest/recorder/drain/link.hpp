// The host's line to its watcher. All but `start_helper` and `close` are guests, under a Shield.
#pragma once

#include "guest/os/kept_descriptor.hpp"
#include "guest/recorder/config.hpp"
#include "guest/watcher/helper.hpp"

namespace telltale::recorder {

class Link {
 public:
  /// Finds the `record` that this process runs under, if `file` is the name that it gave.
  void find_record(std::string_view file);
  /// For a forked child, whose parent's watcher is its own.
  void inherit(const Link& parents);
  /// Leaves the link without a watcher if there can be no helper.
  void start_helper(const Config& config, std::uint64_t recording, const ring::Path& trace);
  /// Lets a helper go, and collects it. `record`'s line stays, for the programs that the host runs.
  void close(bool may_have_children);

  [[nodiscard]] bool exists() const { return exists_.acquire(); }  // Pairs with `take`.
  [[nodiscard]] bool is_to_record() const { return exists() && address_.pattern_hash != 0; }
  /// If it exists.
  [[nodiscard]] const watcher::Address& address() const { return address_; }
  /// The watcher has been given the ring, and can be called.
  [[nodiscard]] bool is_attached() const { return attached_.get() && !lost_.get(); }
  /// It cannot be called any more, though it may be alive.
  [[nodiscard]] bool is_lost() const { return lost_.get(); }
  [[nodiscard]] bool is_dead() const { return dead_.get(); }
  /// Whether files that this process made would not be where, or whose, they should be.
  [[nodiscard]] bool needs_deputy(const ring::Path& trace) const;

  void attach(int ring_file, int trace, std::uint64_t recording);
  /// 0 or an errno. It waits only while the line is full, and at most `patience` nanoseconds.
  int send(watcher::Request request, std::array<int, 2> descriptors = {-1, -1},
           std::int64_t patience = 0);
  /// For a host that cannot go on by itself. After a watcher has failed to answer in time, it is
  /// not waited for again for a while.
  int ask(const watcher::Request& request, watcher::Reply& reply, watcher::Descriptors& files,
          std::int64_t patience);
  /// Has the watcher make a ring or a trace.
  int ask_for_file(const watcher::Request& request, ring::NewFile& made, std::uint64_t& parts_made);

 private:
  /// Other threads may be emitting already, so this comes after the line is set.
  void take(const watcher::Address& address) {
    address_ = address;
    exists_.release(address.name != 0);
  }
  [[nodiscard]] ring::Descriptor call() const;

  watcher::Address address_;
  ring::KeptDescriptor line_;
  watcher::Helper helper_;
  ring::Shared<bool> exists_{};
  ring::Shared<bool> attached_{};
  ring::Shared<bool> lost_{};
  ring::Shared<bool> dead_{};
  ring::Shared<std::int64_t> next_question_{};
};

}  // namespace telltale::recorder
