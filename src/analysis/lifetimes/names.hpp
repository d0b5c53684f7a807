// What an object's type, site and label are called.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "analysis/lifetimes/lifetime.hpp"
#include "model/symbols/symbolizer.hpp"

namespace telltale::lifetimes {

class Names {
 public:
  Names(const trace::Reader& reader, trace::ProcessId process)
      : reader_(reader), process_(process), symbolizer_(reader) {}

  [[nodiscard]] std::optional<std::string_view> type(const Birth& birth) const {
    return reader_.symbol(process_, birth.type);
  }
  /// Its site or, failing that, the innermost useful frame of its stack.
  std::optional<std::string_view> site(const Birth& birth);
  /// Whether its site is called this, or is in a function that is.
  bool is_from(const Birth& birth, std::string_view site_name);
  /// As a step of a path: `.next`, `[3]`, `["a key"]`, or with no name `.<slot 8>`.
  [[nodiscard]] std::string step(Slot slot, std::uint32_t name) const;
  /// The last that it had. One left behind by an earlier object at its address does not count.
  [[nodiscard]] std::optional<std::string_view> label(const Lifetime& lifetime) const;

 private:
  const trace::Reader& reader_;
  trace::ProcessId process_;
  model::Symbolizer symbolizer_;
  std::unordered_map<std::uint32_t, std::optional<std::string>> frames_;  ///< By stack.
};

}  // namespace telltale::lifetimes
