// Large inputs are opened without verifying them, so a scan may be the first to meet damage. Then
// every block is verified, once, and the totals and gaps become those that a small input would
// give.
#pragma once

#include <deque>
#include <mutex>
#include <set>

#include "telltale/reader.hpp"

namespace telltale::trace {

struct Block;
struct Store;

/// For any thread.
class LateDamage {
 public:
  /// `what` is for the warning.
  void note(const Store& store, const Block& block, const char* what);
  /// The store's, with what has been noted. Each result stays as it is.
  const Totals& totals(const Store& store);
  const std::vector<Gap>& gaps(const Store& store);
  /// Moves what has been noted into the store, which no one else may be using.
  void hand_over(Store& store);

 private:
  struct Loss {
    Gap gap;
    std::vector<std::pair<TypeId, std::uint64_t>> events_by_type;
  };

  void add(const Store& store, const Block& block, const char* what);
  void subtract_from(Totals& totals) const;

  std::mutex mutex_;
  bool all_verified_ = false;
  std::set<std::pair<StreamId, std::uint64_t>> noted_;  ///< By the blocks' first sequence numbers.
  std::vector<Loss> losses_;                            ///< Those not yet handed over.
  /// The results given so far. Only the last of each may be current.
  std::deque<Totals> totals_;
  std::deque<std::vector<Gap>> gaps_;
  std::size_t losses_in_totals_ = 0;
  std::size_t losses_in_gaps_ = 0;
};

}  // namespace telltale::trace
