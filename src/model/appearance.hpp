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
  }

  /// The field that tells one span or counter of this type from another: the one called `name`,
  /// or else the first symbol.
  [[nodiscard]] std::optional<std::size_t> subject_field() const { return subject_; }
  [[nodiscard]] bool subject_is_symbol() const {
    return subject_ && type_->fields[*subject_].type == trace::FieldType::symbol;
  }
  [[nodiscard]] std::string_view subject(const trace::Reader& reader,
                                         const trace::Event& event) const {
    if (!subject_) return {};
    if (!subject_is_symbol()) return event.bytes_at(*subject_);
    return reader.symbol(event.process(), event.unsigned_at(*subject_)).value_or("");
  }
  /// "mark" for a gc.phase of that name, but "gc.pause: poll" for a pause with that cause.
  [[nodiscard]] std::string title(std::string_view subject) const {
    if (subject.empty() || !subject_) return type_->name;
    const bool alone =
        type_->shape == trace::Shape::span && type_->fields[*subject_].name == "name";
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
    return mask;
  }

 private:
  const trace::EventType* type_;
  std::optional<std::size_t> subject_;
  std::vector<std::size_t> levels_;
};

/// By type.
inline std::vector<Appearance> appearances(const trace::Reader& reader) {
  return {reader.types().begin(), reader.types().end()};
}

}  // namespace telltale::analysis
