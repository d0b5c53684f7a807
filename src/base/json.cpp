#include "base/json.hpp"

#include <cmath>
#include <utility>

#include "base/text.hpp"

namespace telltale {
inline namespace base {

Json& Json::key(std::string_view name) {
  begin_item();
  append_json_string(text_, name);
  text_ += ": ";
  if (limits_) open_.back().last_key = name;
  after_key_ = true;
  return *this;
}

void Json::value(double number) {
  literal(std::isfinite(number) ? fmt::format("{}", number) : "null");
}

void Json::value(std::string_view text) {
  begin_item();
  if (limits_ && text.size() > limits_->text) {
    append_json_string(text_, std::string(text.substr(0, limits_->text)) + "…");
  } else {
    append_json_string(text_, text);
  }
  end_item();
}

void Json::literal(std::string_view text) {
  if ((text.starts_with('{') || text.starts_with('[')) && !admits_nested()) return;
  begin_item();
  text_ += text;
  end_item();
}

bool Json::admits_nested() {
  if (!limits_ || open_.empty() || !open_.back().is_array || !open_.back().is_limited) return true;
  Container& array = open_.back();
  const bool admitted = array.nested < limits_->items && text_.size() < limits_->total;
  ++(admitted ? array.nested : array.left_out);
  return admitted;
}

bool Json::open(char bracket) {
  if (!admits_nested()) return false;
  begin_item();
  text_ += bracket;
  open_.push_back({.is_array = bracket == '['});
  return true;
}

void Json::close(char bracket) {
  const bool empty = open_.back().empty;
  const std::size_t left_out = open_.back().left_out;
  open_.pop_back();
  if (!empty) new_line();
  text_ += bracket;
  end_item();
  if (left_out != 0 && !open_.empty() && !open_.back().is_array) {
    member(open_.back().last_key + "_left_out", left_out);
  }
}

void Json::begin_item() {
  if (std::exchange(after_key_, false) || open_.empty()) return;
  if (!std::exchange(open_.back().empty, false)) text_ += ',';
  new_line();
}

void Json::end_item() {
  if (out_ == nullptr) return;
  if (open_.empty()) text_ += '\n';
  out_->write(text_);
  text_.clear();
}

void Json::new_line() {
  if (out_ != nullptr) text_.append("\n").append(2 * open_.size(), ' ');
}

}  // namespace base
}  // namespace telltale
