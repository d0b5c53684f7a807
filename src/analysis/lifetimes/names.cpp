#include "analysis/lifetimes/names.hpp"

#include <algorithm>

#include "trace/load/state.hpp"

namespace telltale::lifetimes {

std::optional<std::string_view> Names::site(const Birth& birth) {
  if (birth.site != 0) return reader_.symbol(process_, birth.site);
  if (birth.stack == 0) return std::nullopt;
  const auto [entry, is_new] = frames_.try_emplace(birth.stack);
  if (const analysis::Frame* frame = is_new ? symbolizer_.site(process_, birth.stack) : nullptr) {
    entry->second = frame->text();
  }
  return entry->second;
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
