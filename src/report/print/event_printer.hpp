// Writes events to standard output, one a line.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/field_printer.hpp"
#include "telltale/reader.hpp"

namespace telltale::cli {

class EventPrinter {
 public:
  enum class Form : std::uint8_t { text, json };

  explicit EventPrinter(Form form) : json_(form == Form::json) {}

  /// `reader` may have grown since the last call.
  void print(const trace::Reader& reader, const trace::Event& event);
  void flush();

 private:
  // What is the same on every line of a type or a stream is put into words once.
  struct FieldPlan {
    Phrase prefix;
    model::FieldPrinter value;
  };
  struct TypePlan {
    Phrase heading;
    bool span = false;
    std::vector<FieldPlan> fields;
  };

  void plan_type(const trace::Reader& reader, trace::TypeId id);
  void plan_stream(const trace::Reader& reader, trace::StreamId id);

  bool json_;
  model::FieldPrinter::Page page_;
  std::vector<std::optional<TypePlan>> types_;
  std::vector<std::optional<Phrase>> streams_;
};

}  // namespace telltale::cli
