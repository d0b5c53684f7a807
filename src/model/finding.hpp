// What any report may claim, and what it says when it lacks the evidence for a claim.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "base/json.hpp"
#include "telltale/reader.hpp"

namespace telltale::model {

/// A named figure or text. Times are nanoseconds and sizes bytes.
struct Fact {
  template <std::signed_integral Integer>
  Fact(std::string key, Integer number) : name(std::move(key)), value(std::int64_t{number}) {}
  template <std::unsigned_integral Integer>
  Fact(std::string key, Integer number) : name(std::move(key)), value(std::uint64_t{number}) {}
  Fact(std::string key, double number) : name(std::move(key)), value(number) {}
  Fact(std::string key, std::string_view text) : name(std::move(key)), value(std::string(text)) {}

  std::string name;
  std::variant<std::int64_t, std::uint64_t, double, std::string> value;
};

/// What a finding's subject cost the program.
struct Cost {
  trace::Time time = 0;
  std::uint64_t bytes = 0;
  /// From 0 to 1: of the process's time, or of its memory. It ranks findings of either sort.
  double share = 0;
};

/// A claim with its place, its evidence and what to try.
struct Finding {
  std::string kind;
  std::string text = {};  ///< What is wrong, naming the function, thread or site.
  std::string advice = {};
  std::vector<Fact> evidence = {};
  Cost cost = {};
  std::optional<trace::ProcessId> process = {};
  std::optional<trace::Time> time = {};  ///< Where to look.
  /// What its kind has beside `kind` in JSON, such as a slow span's `span`, `count` and `cause`.
  std::vector<Fact> members = {};
};

/// What could not be seen, and how to record it.
struct Unseen {
  std::string kind;  ///< A limit's cause or declared sort, or the kind of finding that lacks this.
  std::string text = {};
  std::string advice = {};
  std::string subject = {};                      ///< As in `trace::Declaration`; empty for all.
  std::optional<trace::ProcessId> process = {};  ///< Nothing for several.

  bool operator==(const Unseen&) const = default;
};

/// The costliest first. Equals keep their order.
void rank(std::vector<Finding>& findings);

/// Each writes one object.
void write(Json& json, const trace::Reader& reader, const Finding& finding);
void write(Json& json, const Unseen& unseen);

}  // namespace telltale::model
