// A TraceCore language's records as event types. The files hold only numbers; what those of the
// built-in languages mean is known from the runtime, and goes by the language's name.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "formats/charm/tracecore_log.hpp"
#include "formats/common/output.hpp"

namespace telltale::import::charm {

class Language {
 public:
  Language(std::string name, trace::Writer& writer);

  /// Gives the event its table, whether or not it occurs.
  void declare(std::int32_t event);
  void emit(const Output& output, const CoreRecord& record);

 private:
  /// Records of one event differ in what they carry, so each form is a version of its type.
  struct Form {
    std::uint8_t named = 0;  ///< Leading ints that are fields of their own.
    bool ints = false;       ///< The others, as an array.
    bool entities = false;
    bool text = false;

    bool operator==(const Form&) const = default;
  };
  struct Event {
    std::string name;
    std::string_view description;
    bool built_in = false;
    std::vector<std::string_view> int_names;
    std::vector<std::pair<Form, trace::Writer::Type>> types;
  };

  Event& find(std::int32_t number);
  trace::Writer::Type type_of(Event& event, Form form);

  std::string name_;
  trace::Writer& writer_;
  std::unordered_map<std::int32_t, Event> events_;
  std::vector<trace::Value> values_;
};

}  // namespace telltale::import::charm
