#include "viewer/timeline/names.hpp"

namespace telltale::view {

std::uint32_t Names::number(const trace::EventType& type, std::string_view subject, bool open) {
  constexpr std::size_t longest_subject = 300;
  subject = subject.substr(0, longest_subject);
  const std::lock_guard lock(mutex_);
  auto found = numbers_.find({type.name, subject, open});
  if (found == numbers_.end() && names_.size() >= most_names) {
    subject = {};
    found = numbers_.find({type.name, subject, open});
  }
  if (found != numbers_.end()) return found->second;

  const auto number = static_cast<std::uint32_t>(names_.size());
  const Name& name = names_.emplace_back(
      Name{type.name, std::string(subject), analysis::Appearance(type).title(subject), open});
  numbers_.emplace(Key{name.type, name.subject, open}, number);
  return number;
}

const Name& Names::name(std::uint32_t number) const {
  const std::lock_guard lock(mutex_);
  return names_.at(number);
}

std::optional<std::uint32_t> Names::lane(std::uint64_t recording, const Series& series) {
  const std::lock_guard lock(mutex_);
  std::vector<Series>& all = series_[recording];
  const auto lane = static_cast<std::uint32_t>(std::ranges::find(all, series) - all.begin());
  if (lane == most_series) return std::nullopt;
  if (lane == all.size()) all.push_back(series);
  return lane;
}

std::vector<Series> Names::series(std::uint64_t recording) const {
  const std::lock_guard lock(mutex_);
  const auto found = series_.find(recording);
  return found != series_.end() ? found->second : std::vector<Series>{};
}

Namer::Namer(const trace::Reader& reader, Names& names)
    : reader_(reader), names_(names), appearances_(analysis::appearances(reader)) {}

std::uint32_t Namer::look_up(const trace::Event& event) {
  return names_.number(reader_.types()[event.type()],
                       appearances_[event.type()].subject(reader_, event), event.open());
}

std::int64_t Namer::weigh(std::uint32_t name) {
  if (name >= weights_.size()) weights_.resize(name + 1);
  for (const trace::TypeId type : reader_.find_types(names_.name(name).type)) {
    weights_[name] -= static_cast<std::int64_t>(reader_.totals().events_by_type[type]);
  }
  return weights_[name];
}

}  // namespace telltale::view
