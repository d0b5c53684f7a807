#include "viewer/server/results.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/json.hpp"
#include "base/text.hpp"

namespace telltale::cli {
namespace {

/// Reduces the parser's events to four.
class JsonListener : public nlohmann::json::json_sax_t {
 public:
  bool null() final { return scalar("null", false); }
  bool boolean(bool truth) final { return scalar(truth ? "true" : "false", false); }
  bool number_integer(std::int64_t number) final { return scalar(std::to_string(number), false); }
  bool number_unsigned(std::uint64_t number) final { return scalar(std::to_string(number), false); }
  bool number_float(double /*number*/, const std::string& text) final {
    return scalar(text, false);
  }
  bool string(std::string& text) final {
    constexpr std::size_t longest_text = 4096;
    if (text.size() > longest_text) text.replace(longest_text, text.size(), "…");
    return scalar(text, true);
  }
  bool binary(binary_t& /*bytes*/) final { return false; }
  bool start_object(std::size_t /*size*/) final { return open('{'); }
  bool start_array(std::size_t /*size*/) final { return open('['); }
  bool end_object() final { return close('}'); }
  bool end_array() final { return close(']'); }
  bool parse_error(std::size_t /*at*/, const std::string& /*token*/,
                   const nlohmann::json::exception& error) final {
    throw std::runtime_error(error.what());
  }

  virtual bool scalar(const std::string& text, bool quoted) = 0;
  virtual bool open(char bracket) = 0;
  virtual bool close(char bracket) = 0;
};

class Shortener final : public JsonListener {
 public:
  explicit Shortener(std::size_t most) : most_(most) {}

  std::string out;

  bool key(std::string& name) override {
    if (skipped_depth_ != 0) return true;
    scalar(name, true);
    out += ':';
    open_.back().key = name;
    return true;
  }
  bool scalar(const std::string& text, bool quoted) override {
    if (skipped_depth_ != 0) return true;
    separate();
    quoted ? append_json_string(out, text) : void(out += text);
    return true;
  }
  bool open(char bracket) override {
    if (skipped_depth_ != 0 || (!open_.empty() && open_.back().array && !admits_item())) {
      ++skipped_depth_;
      return true;
    }
    separate();
    out += bracket;
    open_.push_back({.array = bracket == '['});
    return true;
  }
  bool close(char bracket) override {
    if (skipped_depth_ != 0) {
      --skipped_depth_;
      return true;
    }
    out += bracket;
    const std::size_t left_out = open_.back().left_out;
    open_.pop_back();
    if (left_out != 0 && !open_.empty() && !open_.back().array) {
      scalar(open_.back().key + "_left_out", true);
      out += fmt::format(":{}", left_out);
    }
    return true;
  }

 private:
  struct Container {
    bool array = false;
    std::size_t items = 0;
    std::size_t left_out = 0;
    std::string key = {};
  };

  bool admits_item() {
    constexpr std::size_t largest_result = std::size_t{32} << 20;
    // No page draws `gc`'s list of every collection, which is most of its output.
    const bool unused = open_.size() > 1 && open_[open_.size() - 2].key == "collections";
    const bool admitted = !unused && ++open_.back().items <= most_ && out.size() < largest_result;
    open_.back().left_out += admitted ? 0 : 1;
    return admitted;
  }

  void separate() {
    if (!out.empty() && out.back() != '{' && out.back() != '[' && out.back() != ':') out += ',';
  }

  std::size_t most_;
  std::vector<Container> open_;
  std::size_t skipped_depth_ = 0;
};

/// Depth 1 is the result, 2 a row, and anything deeper a list or record within a cell.
class Tabulator final : public JsonListener {
 public:
  explicit Tabulator(std::size_t most) : most_(most) {}

  bool key(std::string& name) override {
    if (depth_ > 2) return nested_.key(name);
    if (rows_.size() == 1) columns_.push_back({name});
    return true;
  }
  bool scalar(const std::string& text, bool quoted) override {
    if (depth_ > 2) return nested_.scalar(text, quoted);
    const bool is_null = !quoted && text == "null";
    if (!quoted && !is_null && text != "true" && text != "false") {
      columns_.at(rows_.back().size()).numeric = true;
    }
    add_cell(is_null ? std::nullopt : std::optional(text));
    return true;
  }
  bool open(char bracket) override {
    constexpr std::size_t largest_table = std::size_t{16} << 20;
    if (++depth_ > 2) return nested_.open(bracket);
    if (depth_ == 1) return true;
    more_ = rows_.size() == most_ || size_ > largest_table;
    if (!more_) rows_.emplace_back();
    return !more_;
  }
  bool close(char bracket) override {
    if (depth_-- <= 2) return true;
    nested_.close(bracket);
    if (depth_ == 2) add_cell(std::exchange(nested_.out, {}));
    return true;
  }

  [[nodiscard]] std::string table() const {
    std::string text;
    Json json(text);
    const auto list = [&](const auto& items, auto member) {
      json.array([&] {
        for (const auto& item : items) json.value(std::invoke(member, item));
      });
    };
    json.object([&] {
      json.key("columns");
      list(columns_, &Column::name);
      json.key("numeric");
      list(columns_, &Column::numeric);
      json.array("rows", [&] {
        for (const auto& row : rows_) list(row, std::identity());
      });
      json.member("more", more_);
    });
    return text;
  }

 private:
  struct Column {
    std::string name;
    bool numeric = false;
  };

  void add_cell(std::optional<std::string> text) {
    constexpr std::size_t longest_cell = 1 << 16;
    if (text && text->size() > longest_cell) text->replace(longest_cell, text->size(), "…");
    size_ += sizeof text + (text ? text->size() : 0);
    rows_.back().push_back(std::move(text));
  }

  std::size_t most_;
  std::size_t depth_ = 0;
  std::size_t size_ = 0;
  bool more_ = false;
  Shortener nested_{100};
  std::vector<Column> columns_;
  std::vector<std::vector<std::optional<std::string>>> rows_;
};

template <class Input>
std::string shorten(Input& input, std::size_t most) {
  Shortener shortener(most);
  nlohmann::json::sax_parse(input, static_cast<JsonListener*>(&shortener));
  return std::move(shortener.out);
}

}  // namespace

std::string shortened(std::FILE* json, std::size_t most) { return shorten(json, most); }
std::string shortened(const std::string& json, std::size_t most) { return shorten(json, most); }

bool tabulate(std::FILE* json, std::size_t most, std::string& table) {
  // Each statement's result is an array of its own.
  for (int next = 0; (next = std::getc(json)) != EOF;) {
    if (next != '[') continue;
    std::ungetc(next, json);
    Tabulator tabulator(most);
    const bool whole = nlohmann::json::sax_parse(json, static_cast<JsonListener*>(&tabulator),
                                                 nlohmann::json::input_format_t::json, false);
    table = tabulator.table();
    if (!whole) return false;
  }
  return true;
}

}  // namespace telltale::cli
