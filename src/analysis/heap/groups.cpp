// Names a profile's origins, and adds up those with one name.
#include <algorithm>
#include <tuple>

#include "analysis/heap/profile.hpp"
#include "domains/standard.hpp"

namespace telltale::analysis::heap {
namespace {

constexpr std::string_view unnamed = "(unknown)";

std::vector<Group> in_order(std::map<std::string, Group>& named) {
  std::vector<Group> groups;
  if (named.size() == 1 && named.begin()->first == unnamed) return groups;
  for (auto& [name, group] : named) groups.push_back({name, group.usage, group.stack});
  std::stable_sort(groups.begin(), groups.end(), [](const Group& a, const Group& b) {
    return std::tie(a.usage.at_peak.bytes, a.usage.allocated.bytes) >
           std::tie(b.usage.at_peak.bytes, b.usage.allocated.bytes);
  });
  return groups;
}

bool is_attributed(const Origin& origin) {
  return origin.attributed.allocated.objects > 0 || origin.attributed.at_peak.objects > 0;
}

}  // namespace

std::vector<Group> by_type(const trace::Reader& reader, const Profile& profile) {
  std::map<std::string, Group> named;
  for (const Origin& origin : profile.origins) {
    named[std::string(reader.symbol(profile.process, origin.type).value_or(unnamed))].usage +=
        origin.recorded;
  }
  return in_order(named);
}

std::optional<std::string> site_name(const trace::Reader& reader, model::Symbolizer& symbolizer,
                                     trace::ProcessId process, std::uint32_t site,
                                     std::uint32_t stack) {
  if (const auto named = reader.symbol(process, site)) return std::string(*named);
  const model::Frame* frame = symbolizer.site(process, stack);
  return frame != nullptr ? std::optional(frame->text()) : std::nullopt;
}

std::vector<Group> by_site(const trace::Reader& reader, const Profile& profile,
                           model::Symbolizer& symbolizer) {
  std::map<std::string, Group> named;
  std::map<const Group*, std::uint64_t> heaviest;
  for (const Origin& origin : profile.origins) {
    if (!is_attributed(origin)) continue;
    Group& group = named[site_name(reader, symbolizer, profile.process, origin.site, origin.stack)
                             .value_or(std::string(unnamed))];
    group.usage += origin.attributed;
    std::uint64_t& most = heaviest[&group];
    if (origin.attributed.allocated.bytes >= most) {
      most = origin.attributed.allocated.bytes;
      group.stack = origin.stack;
    }
  }
  return in_order(named);
}

void fold_stacks(const trace::Reader& reader, const Profile& profile, model::Symbolizer& symbolizer,
                 const std::function<std::uint64_t(const Usage&)>& weigh, std::string_view root,
                 std::map<std::string, std::uint64_t>& stacks) {
  for (const Origin& origin : profile.origins) {
    const std::uint64_t weight = weigh(origin.attributed);
    if (weight == 0) continue;
    std::string line;
    const auto add = [&](std::string_view name) {
      if (name.empty()) return;
      if (!line.empty()) line += ';';
      std::replace_copy(name.begin(), name.end(), std::back_inserter(line), ';', ',');
    };
    add(root);
    const std::size_t root_size = line.size();
    const std::vector<const model::Frame*> frames =
        symbolizer.frames(profile.process, origin.stack);
    std::for_each(frames.rbegin(), frames.rend(),
                  [&](const model::Frame* frame) { add(frame->function); });
    add(domains::symbol_text(reader, profile.process, origin.site));
    add(domains::symbol_text(reader, profile.process, origin.type));
    if (line.size() == root_size) add(unnamed);
    stacks[line] += weight;
  }
}

}  // namespace telltale::analysis::heap
