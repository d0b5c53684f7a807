#include "analysis/lifetimes/names.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "reader/state.hpp"

namespace telltale::lifetimes {

std::optional<std::string_view> Names::site(const Birth& birth) {
  if (birth.site != 0) return reader_.symbol(process_, birth.site);
  const trace::Stack* stack = birth.stack == 0 ? nullptr : reader_.stack(process_, birth.stack);
  if (stack == nullptr || stack->frames.empty()) return std::nullopt;
  const auto [entry, is_new] = frames_.try_emplace(birth.stack);
  if (is_new) entry->second = innermost_frame(*stack);
  return entry->second;
}

std::string Names::innermost_frame(const trace::Stack& stack) const {
  if (stack.native) return fmt::format("{:#x}", stack.frames[0]);
  return std::string(reader_.symbol(process_, stack.frames[0]).value_or(""));
}

std::optional<std::string_view> Names::label(const Lifetime& lifetime) const {
  if (!reader_.has_labels(process_)) return std::nullopt;
  const Birth& birth = lifetime.birth;
  const trace::Time end =
      lifetime.reclaimed ? lifetime.reclaimed->time : std::numeric_limits<trace::Time>::max();
  const auto last = reader_.label(process_, lifetime.last_address, end);
  const bool inherited = last && last == reader_.label(process_, birth.address, birth.time - 1) &&
                         !labelled_between(birth.address, birth.time, end);
  return inherited ? std::nullopt : last;
}

bool Names::labelled_between(std::uint64_t address, trace::Time from, trace::Time to) const {
  const auto& versions =
      reader_.state().labels_of(*reader_.state().recordings[process_]).versions();
  const auto next = std::partition_point(
      versions.begin(), versions.end(), [&](const trace::Labels::Version& version) {
        return std::pair(version.change.address, version.time) < std::pair(address, from);
      });
  return next != versions.end() && next->change.address == address && next->time <= to &&
         next->change.symbol != 0;
}

}  // namespace telltale::lifetimes
