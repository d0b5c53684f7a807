#include "model/field_printer.hpp"

#include <cmath>
#include <utility>

#include "base/text.hpp"

namespace telltale::model {

FieldPrinter::FieldPrinter(const trace::EventType& type, std::size_t index, Form form,
                           std::string before_label)
    : index_(index),
      type_(type.fields[index].type),
      array_(type.fields[index].array),
      form_(form),
      names_(type.fields[index]),
      before_label_(std::move(before_label)) {}

template <class Number>
void FieldPrinter::put_number(Page& page, Number number) const {
  if constexpr (std::is_floating_point_v<Number>) {
    if (form_ == Form::json && !std::isfinite(number)) return page.out.put("null");
  }
  page.out.put_number(number);
}

void FieldPrinter::put_uncommon(Page& page, const trace::Reader& reader,
                                const trace::Event& event) const {
  using trace::FieldType;
  switch (type_) {
    case FieldType::f32:
      return put_number(page, static_cast<float>(event.real_at(index_)));
    case FieldType::f64:
      return put_number(page, event.real_at(index_));
    case FieldType::boolean:
      return page.out.put(event.unsigned_at(index_) != 0 ? "true" : "false");
    case FieldType::enumeration:
      if (const auto name = names_.find(event.signed_at(index_))) {
        return form_ == Form::text ? page.out.put(printable(*name)) : put_text(page, name);
      }
      return put_number(page, event.signed_at(index_));
    case FieldType::symbol:
      return put_text(page, reader.symbol(event.process(), event.unsigned_at(index_)));
    case FieldType::stack:
      return put_stack(page, reader, event);
    case FieldType::string:
      return put_text(page, event.bytes_at(index_));
    default:
      page.escaped.clear();
      append_hex(page.escaped, event.bytes_at(index_));
      if (form_ != Form::plain) page.out.put(form_ == Form::json ? '"' : '<');
      page.out.put(page.escaped);
      if (form_ != Form::plain) page.out.put(form_ == Form::json ? '"' : '>');
  }
}

void FieldPrinter::put_address(Page& page, const trace::Reader& reader,
                               const trace::Event& event) const {
  const std::uint64_t address = event.unsigned_at(index_);
  if (form_ == Form::json) {
    page.out.put_number(address);
  } else {
    page.out.put("0x");
    page.out.put_hex(address);
  }
  const auto label = form_ != Form::plain ? reader.label(event, address) : std::nullopt;
  if (!label) return;
  page.out.put(before_label_);
  put_text(page, label);
}

void FieldPrinter::put_array(Page& page, std::string_view bytes) const {
  page.out.put('[');
  const char* separator = "";
  for_each_element(type_, bytes, [&](auto element) {
    page.out.put(std::exchange(separator, form_ == Form::plain ? ", " : ","));
    this->put_number(page, element);
  });
  page.out.put(']');
}

void FieldPrinter::put_stack(Page& page, const trace::Reader& reader,
                             const trace::Event& event) const {
  const std::uint64_t id = event.unsigned_at(index_);
  if (reader.stack(event.process(), id) == nullptr) return put_text(page, std::nullopt);
  if (!page.symbolizer) page.symbolizer.emplace(reader);
  page.out.put('[');
  for (const char* separator = "";
       const auto* frame : page.symbolizer->frames(event.process(), id)) {
    page.out.put(std::exchange(separator, ","));
    put_text(page, frame->text());
  }
  page.out.put(']');
}

void FieldPrinter::put_text(Page& page, std::optional<std::string_view> text) const {
  if (!text || form_ == Form::plain) return page.out.put(text.value_or("null"));
  page.escaped.clear();
  (form_ == Form::json ? append_json_string : append_quoted)(page.escaped, *text);
  page.out.put(page.escaped);
}

std::optional<std::string> field_text(const trace::Reader& reader, const trace::Event& event,
                                      std::size_t index) {
  const trace::EventType& type = reader.types()[event.type()];
  const trace::FieldType held = type.fields[index].type;
  const bool absent =
      held == trace::FieldType::symbol && !reader.symbol(event.process(), event.unsigned_at(index));
  if (absent || held == trace::FieldType::stack) return std::nullopt;
  FieldPrinter::Page page;
  FieldPrinter(type, index, FieldPrinter::Form::plain).put(page, reader, event);
  return std::string(page.out.view());
}

}  // namespace telltale::model
