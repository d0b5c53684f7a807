// How events appear on a timeline, the viewer's or another tool's: what a span is called, and which
// fields of a counter are lines.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "telltale/reader.hpp"

namespace telltale::analysis {

class Appearance {
 public:
  explicit Appearance(const trace::EventType& type) : type_(&type) {
    const bool counter = type.shape == trace::Shape::counter;
    if (!counter && type.shape != trace::Shape::span) return;
    for (std::size_t i = 0; i < type.fields.size(); ++i) {
      const trace::Field& field = type.fields[i];
      const bool names = field.name == "name" && field.type == trace::FieldType::string;
      const bool symbol = field.type == trace::FieldType::symbol;
      if (names || (symbol && (!subject_ || field.name == "name"))) subject_ = i;
      if (counter && !field.array && field.type <= trace::FieldType::boolean) levels_.push_back(i);
    }
    if (type.name == "os.state" && !counter) find_parts();
    if (type.name == "os.mappings" && counter) subject_ = find_enumeration("kind");
  }

  /// The field that tells one span or counter of this type from another: the one called `name`,
  /// or else the first symbol. A thread's state goes by its longest part, and mappings by their
  /// kind.
  [[nodiscard]] std::optional<std::size_t> subject_field() const { return subject_; }
  [[nodiscard]] bool subject_is_symbol() const {
    return subject_ && type_->fields[*subject_].type == trace::FieldType::symbol;
  }
  [[nodiscard]] std::string_view subject(const trace::Reader& reader,
                                         const trace::Event& event) const {
    if (!subject_) return {};
    if (!parts_.empty()) return longest_part(event);
    if (type_->fields[*subject_].type == trace::FieldType::enumeration) return enumerator(event);
    if (!subject_is_symbol()) return event.bytes_at(*subject_);
    return reader.symbol(event.process(), event.unsigned_at(*subject_)).value_or("");
  }
  /// "mark" for a gc.phase of that name, but "gc.pause: poll" for a pause with that cause.
  [[nodiscard]] std::string title(std::string_view subject) const {
    if (subject.empty() || !subject_) return type_->name;
    const bool alone = !parts_.empty() || (type_->shape == trace::Shape::span &&
                                           type_->fields[*subject_].name == "name");
    return (alone ? "" : type_->name + ": ") + std::string(subject);
  }

  /// A counter's numeric fields. Empty for all other types.
  [[nodiscard]] const std::vector<std::size_t>& levels() const { return levels_; }
  [[nodiscard]] double level(const trace::Event& event, std::size_t field) const {
    const trace::FieldType type = type_->fields[field].type;
    if (type == trace::FieldType::f32 || type == trace::FieldType::f64) return event.real_at(field);
    return type == trace::FieldType::u64 ? static_cast<double>(event.unsigned_at(field))
                                         : static_cast<double>(event.signed_at(field));
  }

  /// For `trace::Filter::fields`.
  [[nodiscard]] std::uint64_t fields_read() const {
    std::uint64_t mask = subject_ ? std::uint64_t{1} << *subject_ : 0;
    for (const std::size_t field : levels_) mask |= std::uint64_t{1} << field;
    for (const std::size_t field : parts_) mask |= std::uint64_t{1} << field;
    return mask;
  }

 private:
  [[nodiscard]] std::optional<std::size_t> find_enumeration(std::string_view name) const {
    const std::optional<std::size_t> field = type_->find_field(name);
    return field && type_->fields[*field].type == trace::FieldType::enumeration ? field
                                                                                : std::nullopt;
  }

  [[nodiscard]] std::string_view enumerator(const trace::Event& event) const {
    for (const auto& [value, name] : type_->fields[*subject_].enumerators) {
      if (value == event.signed_at(*subject_)) return name;
    }
    return {};
  }

  void find_parts() {
    const std::optional<std::size_t> wait = find_enumeration("wait");
    if (!wait) return;
    for (const char* name : {"running", "run_queue", "throttled"}) {
      const std::optional<std::size_t> part = type_->find_field(name);
      if (part && type_->fields[*part].type == trace::FieldType::u64) parts_.push_back(*part);
    }
    if (!parts_.empty()) subject_ = wait;
  }

  /// What the parts leave of the duration was spent in the wait.
  [[nodiscard]] std::string_view longest_part(const trace::Event& event) const {
    auto rest = static_cast<std::uint64_t>(event.duration());
    std::size_t longest = parts_.front();
    for (const std::size_t part : parts_) {
      rest -= std::min(rest, event.unsigned_at(part));
      if (event.unsigned_at(part) > event.unsigned_at(longest)) longest = part;
    }
    if (event.unsigned_at(longest) >= rest) return type_->fields[longest].name;
    const std::string_view wait = enumerator(event);
    return wait.empty() || wait == "none" || wait == "unknown" ? "blocked" : wait;
  }

  const trace::EventType* type_;
  std::optional<std::size_t> subject_;
  std::vector<std::size_t> levels_;
  std::vector<std::size_t> parts_;  ///< Of an os.state's duration.
};

/// By type.
inline std::vector<Appearance> appearances(const trace::Reader& reader) {
  return {reader.types().begin(), reader.types().end()};
}

}  // namespace telltale::analysis
