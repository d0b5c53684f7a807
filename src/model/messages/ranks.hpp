// Which process a rank stands for. Ranks count within a job: the processes of one run that
// have the same property `job`, or that have none.
#pragma once

#include <string>

#include "model/key_index.hpp"
#include "model/roles.hpp"

namespace telltale::model {

class Ranks {
 public:
  static constexpr ProcessId absent = ~ProcessId{0};

  Ranks(const trace::Reader& reader, const Roles& roles);

  [[nodiscard]] Rank of(ProcessId process) const { return members_[process].rank; }
  [[nodiscard]] std::uint32_t job(ProcessId process) const { return members_[process].job; }
  /// Whether it has a rank that no other communicating process of its job claims.
  [[nodiscard]] bool addressable(ProcessId process) const { return members_[process].addressable; }
  /// The process that `from` means by `rank`.
  [[nodiscard]] ProcessId peer(ProcessId from, Rank rank) const;

  /// Ranks that several communicating processes of one job claim.
  [[nodiscard]] const std::vector<Rank>& contested() const { return contested_; }

 private:
  struct Member {
    Rank rank = nobody;
    std::uint32_t job = 0;
    bool addressable = false;
  };

  KeyIndex index_;  ///< By job and rank.
  std::vector<ProcessId> holders_;
  std::vector<Member> members_;
  std::vector<Rank> contested_;
};

inline ProcessId Ranks::peer(ProcessId from, Rank rank) const {
  if (!addressable(from)) return absent;
  const std::uint32_t index = index_.find({job(from), static_cast<std::uint32_t>(rank)});
  return index < holders_.size() ? holders_[index] : absent;
}

}  // namespace telltale::model
