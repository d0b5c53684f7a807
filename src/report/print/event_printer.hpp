// Writes events to standard output, one a line.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/fields.hpp"
#include "model/symbols/symbolizer.hpp"
#include "report/print/line_buffer.hpp"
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
    trace::FieldType type;
    bool array;
    sql::EnumNames names;
    std::string label_prefix;  ///< In JSON.
  };
  struct TypePlan {
    Phrase heading;
    bool span = false;
    std::vector<FieldPlan> fields;
  };

  void plan_type(const trace::Reader& reader, trace::TypeId id);
  void plan_stream(const trace::Reader& reader, trace::StreamId id);
  [[gnu::always_inline]] inline void put_field(const trace::Reader& reader,
                                               const trace::Event& event, const FieldPlan& field,
                                               std::size_t index);
  void put_uncommon_field(const trace::Reader& reader, const trace::Event& event,
                          const FieldPlan& field, std::size_t index);
  void put_address(const trace::Reader& reader, const trace::Event& event, const FieldPlan& field,
                   std::uint64_t address);
  void put_array(trace::FieldType type, std::string_view bytes);
  void put_stack(const trace::Reader& reader, trace::ProcessId process, std::uint64_t id);
  void put_text(std::optional<std::string_view> text);
  template <class Number>
  void put_number(Number number);

  bool json_;
  LineBuffer out_;
  std::string escaped_;
  std::vector<std::optional<TypePlan>> types_;
  std::optional<model::Symbolizer> symbolizer_;
  std::vector<std::optional<Phrase>> streams_;
};

}  // namespace telltale::cli
