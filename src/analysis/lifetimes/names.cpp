#include "analysis/lifetimes/names.hpp"

#include <limits>

namespace telltale::lifetimes {

std::optional<std::string_view> Names::site(const Birth& birth) {
  if (birth.site != 0) return reader_.symbol(process_, birth.site);
  if (birth.stack == 0) return std::nullopt;
  const auto [entry, is_new] = frames_.try_emplace(birth.stack);
  if (const model::Frame* frame = is_new ? symbolizer_.site(process_, birth.stack) : nullptr) {
    entry->second = frame->text();
  }
  return entry->second;
}

bool Names::is_from(const Birth& birth, std::string_view site_name) {
  const std::string_view own = site(birth).value_or("");
  return own == site_name || own.substr(0, own.find(" (")) == site_name;
}

std::string Names::step(Slot slot, std::uint32_t name) const {
  if (const auto text = reader_.symbol(process_, name))
    return (text->starts_with('[') ? "" : ".") + std::string(*text);
  if (slot == class_slot) return ".<type>";
  return slot >= first_element ? "[" + std::to_string(slot - first_element) + "]"
                               : ".<slot " + std::to_string(slot) + ">";
}

std::optional<std::string_view> Names::label(const Lifetime& lifetime) const {
  if (!reader_.has_labels(process_)) return std::nullopt;
  const Birth& birth = lifetime.birth;
  const trace::Time end =
      lifetime.reclaimed ? lifetime.reclaimed->time : std::numeric_limits<trace::Time>::max();
  const auto last = reader_.label(process_, lifetime.last_address, end);
  const bool inherited = last && last == reader_.label(process_, birth.address, birth.time - 1) &&
                         !reader_.labelled_between(process_, birth.address, birth.time, end);
  return inherited ? std::nullopt : last;
}

}  // namespace telltale::lifetimes
