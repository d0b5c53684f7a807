// One ring that the watcher looks after. The host may have less privilege than the watcher, and may
// scribble on the ring or cut it short. So the ring is read as a damaged file would be, and no
// name, offset or size is taken from it once it has been admitted.
#pragma once

#include "guest/drain/drainer.hpp"
#include "guest/drain/trace_names.hpp"
#include "guest/watcher/messages.hpp"

namespace telltale::watcher {

/// Where a watcher's files are. It creates, renames and removes none elsewhere.
struct Estate {
  drain::NamePattern traces;
  ring::Path ring_folder;
  drain::Earlier earlier;
  std::uint64_t rotate_keep = 0;
  /// The recording of the process that started this watcher, if a host did.
  std::uint64_t starter = 0;
  std::uint64_t run = 0;  ///< Under `record`, the name of its address.
};

/// What a watcher lends to each ward in turn.
struct Means {
  const Estate& estate;
  ring::FileListener* listener;  ///< May be null.
  ring::Workspace workspace;
  format::Buffer batch;
};

class Ward final : public drain::TraceAccess {
 public:
  explicit Ward(const Means& means) : means_(means) {}
  Ward(const Ward&) = delete;
  Ward& operator=(const Ward&) = delete;
  ~Ward();

  /// False unless they are a ring and a trace of the estate that the host may write.
  bool admit(const Request& request, Descriptors& files, std::uint64_t place);

  /// Does what the host woke it for. True if it should be called again without waiting.
  bool serve();

  enum class Found : std::uint8_t {
    idle,
    active,
    dead,      ///< The host has died or stopped recording; `settle` is due.
    finished,  ///< There is nothing more to do for it.
  };
  /// The periodic work. It promises the host to be back within `period`.
  Found look(std::int64_t period);
  /// Closes the trace, unless the host did, and removes the ring. If that fails the ring stays.
  void settle();

  /// Whether the ring must be folded now. A crash of the process that started the watcher leaves
  /// its ring for the user to recover, as it would with no watcher.
  [[nodiscard]] bool is_urgent() const;
  [[nodiscard]] std::uint64_t recording() const { return ring_.recording(); }
  template <class Visit>
  void for_each_descriptor(Visit visit) const {
    visit(ring_file_.get());
    visit(trace_.get());
  }
  /// The current file. Negative, with errno set, if it is not to be had.
  int current_trace();

  [[nodiscard]] int descriptor() const override { return trace_.get(); }
  ring::Descriptor reopen(ring::FileIdentity wanted) override;
  void keep(int file) override { trace_ = ring::duplicate(file, 0); }
  void on_snapshot(const char* draft, const ring::Ring& ring) override;
  void on_rotated(const char* finished, const ring::Ring& ring) override;

 private:
  [[nodiscard]] drain::Drainer drainer();
  [[nodiscard]] bool host_lives() const;
  [[nodiscard]] bool was_cut() const;
  void report_cut();
  void remove_ring() const;

  const Means& means_;
  ring::Descriptor ring_file_;
  ring::Descriptor trace_;
  format::Buffer memory_;
  format::Buffer layouts_;
  ring::Ring ring_;
  ring::Path trace_path_;
  std::int64_t clock_skew_ = 0;
  std::uint64_t last_activity_ = 0;
};

}  // namespace telltale::watcher
