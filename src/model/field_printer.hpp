// Puts a field's values into words, for `print`, the viewer and the exports.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/line_buffer.hpp"
#include "model/fields.hpp"
#include "model/symbols/symbolizer.hpp"
#include "telltale/reader.hpp"

namespace telltale::model {

class FieldPrinter {
 public:
  enum class Form : std::uint8_t {
    plain,  ///< The value alone: no quotes, escapes or labels.
    text,   ///< Safe on a terminal, and among other fields.
    json,
  };
  /// What the printers of one output share.
  struct Page {
    LineBuffer out;
    std::optional<Symbolizer> symbolizer;  ///< Made when the first stack is printed.
    std::string escaped;
  };

  /// `before_label` goes between an address and its label.
  FieldPrinter(const trace::EventType& type, std::size_t index, Form form,
               std::string before_label = {});

  [[gnu::always_inline]] void put(Page& page, const trace::Reader& reader,
                                  const trace::Event& event) const {
    if (array_) return put_array(page, event.bytes_at(index_));
    if (type_ <= trace::FieldType::u64) return page.out.put_number(event.unsigned_at(index_));
    if (type_ <= trace::FieldType::i64) return page.out.put_number(event.signed_at(index_));
    if (type_ == trace::FieldType::address) return put_address(page, reader, event);
    put_uncommon(page, reader, event);
  }

 private:
  void put_uncommon(Page& page, const trace::Reader& reader, const trace::Event& event) const;
  void put_address(Page& page, const trace::Reader& reader, const trace::Event& event) const;
  void put_array(Page& page, std::string_view bytes) const;
  void put_stack(Page& page, const trace::Reader& reader, const trace::Event& event) const;
  void put_text(Page& page, std::optional<std::string_view> text) const;
  template <class Number>
  void put_number(Page& page, Number number) const;

  std::size_t index_;
  trace::FieldType type_;
  bool array_;
  Form form_;
  EnumNames names_;
  std::string before_label_;
};

/// In the plain form. Nothing for a stack, or for the symbol 0.
std::optional<std::string> field_text(const trace::Reader& reader, const trace::Event& event,
                                      std::size_t index);

}  // namespace telltale::model
