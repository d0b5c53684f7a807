#include "base/json.hpp"

#include <cmath>
#include <utility>

#include "base/output.hpp"
#include "base/text.hpp"

namespace telltale::cli {

Json& Json::key(std::string_view name) {
  begin_item();
  append_json_string(pending_, name);
  pending_ += ": ";
  after_key_ = true;
  return *this;
}

void Json::value(double number) {
  literal(std::isfinite(number) ? fmt::format("{}", number) : "null");
}

void Json::value(std::string_view text) {
  begin_item();
  append_json_string(pending_, text);
  end_item();
}

void Json::literal(std::string_view text) {
  begin_item();
  pending_ += text;
  end_item();
}

void Json::open(char bracket) {
  begin_item();
  pending_ += bracket;
  ++depth_;
  empty_ = true;
}

void Json::close(char bracket) {
  --depth_;
  if (!empty_ && text_ == nullptr) pending_.append("\n").append(2 * depth_, ' ');
  pending_ += bracket;
  end_item();
}

void Json::begin_item() {
  if (std::exchange(after_key_, false) || depth_ == 0) return;
  if (!empty_) pending_ += ',';
  if (text_ == nullptr) pending_.append("\n").append(2 * depth_, ' ');
}

void Json::end_item() {
  empty_ = false;
  if (text_ != nullptr) {
    *text_ += pending_;
  } else {
    if (depth_ == 0) pending_ += '\n';
    write_output(pending_);
  }
  pending_.clear();
}

}  // namespace telltale::cli
