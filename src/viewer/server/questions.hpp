// What the page may ask about a run.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "viewer/server/reading.hpp"

namespace telltale::view {

/// Those of an address. One that is missing or malformed throws std::invalid_argument.
class Parameters {
 public:
  explicit Parameters(const std::multimap<std::string, std::string>& all) : all_(all) {}

  /// Empty if it is missing.
  [[nodiscard]] std::string text(const std::string& name) const;
  [[nodiscard]] std::int64_t number(const std::string& name) const;
  /// From 0 up to, and not including, `limit`.
  [[nodiscard]] std::uint32_t index(const std::string& name, std::size_t limit) const;

 private:
  const std::multimap<std::string, std::string>& all_;
};

/// The address of a question is RUN/QUESTION, or for the first run QUESTION. This takes RUN/ off.
trace::RunId take_run(std::string_view& address);

/// JSON, or nothing if there is no such question.
std::optional<std::string> answer_question(Opening& opening, trace::RunId run,
                                           std::string_view question, const Parameters& parameters,
                                           const std::string& body, const std::stop_token& stop);

/// What the page gets in place of an answer.
std::string failure_json(std::string_view message);

}  // namespace telltale::view
