#include "formats/perfetto/arguments.hpp"

#include "base/unique_names.hpp"
#include "formats/perfetto/sized_fields.hpp"
#include "model/field_printer.hpp"

namespace telltale::exports::perfetto {
namespace {

std::uint64_t within_process(const trace::Event& event, std::uint64_t id) {
  return std::uint64_t{event.process()} << 32 | id;
}

}  // namespace

Arguments::Arguments(const trace::Reader& reader, Packets& packets)
    : reader_(reader), packets_(packets), symbolizer_(reader), plans_(reader.types().size()) {}

[[gnu::noinline]] Arguments::TypePlan& Arguments::make_plan(trace::TypeId id) {
  const trace::EventType& type = reader_.types()[id];
  TypePlan& plan = plans_[id].emplace(TypePlan{analysis::Appearance(type),
                                               packets_.intern(Table::categories, type.name),
                                               packets_.intern(Table::names, type.name)});
  std::vector<std::string> names(type.fields.size());
  std::ranges::transform(type.fields, names.begin(), &trace::Field::name);
  UniqueNames taken(names);
  for (std::size_t i = 0; const trace::Field& field : type.fields) {
    const auto name = [&](const std::string& text) {
      return packets_.intern(Table::annotation_names, text);
    };
    const bool address = field.type == trace::FieldType::address;
    plan.fields.push_back({field.type, field.array, name(names[i++]),
                           address ? name(taken.claim(field.name + "_label")) : 0});
  }
  return plan;
}

[[gnu::noinline]] Iid Arguments::title_of(const trace::Event& event, TypePlan& plan) {
  const std::optional<std::size_t> field = plan.appearance.subject_field();
  if (!field) return plan.name;
  const auto intern = [&] {
    return packets_.intern(Table::names,
                           plan.appearance.title(plan.appearance.subject(reader_, event)));
  };
  if (!plan.appearance.subject_is_symbol()) return intern();
  Iid& title = plan.titles[within_process(event, event.unsigned_at(*field))];
  if (title == 0) title = intern();
  return title;
}

[[gnu::flatten]] void Arguments::encode(const trace::Event& event, Buffer& encoded) {
  std::optional<TypePlan>& known = plans_[event.type()];
  TypePlan& plan = known ? *known : make_plan(event.type());
  Message out(encoded);
  out.add_uint64(event::category_iids, plan.category);
  out.add_uint64(event::name_iid, title_of(event, plan));
  for (std::size_t i = 0; i < plan.fields.size(); ++i) {
    const FieldPlan& field = plan.fields[i];
    const bool interned =
        field.type == trace::FieldType::symbol || field.type == trace::FieldType::stack;
    if (interned && event.unsigned_at(i) == 0) continue;
    add_annotation(encoded, event, field, i);
    if (field.label_name == 0) continue;
    if (const auto label = reader_.label(event, event.unsigned_at(i))) {
      Message value(out, event::annotations);
      value.add_uint64(annotation::name_iid, field.label_name);
      add_text(value, annotation::string_value, *label);
    }
  }
  if (!event.open()) return;
  Message value(out, event::annotations);
  value.add_uint64(annotation::name_iid, packets_.intern(Table::annotation_names, "_open"));
  value.add_bool(annotation::bool_value, true);
}

void Arguments::add_annotation(Buffer& encoded, const trace::Event& event, const FieldPlan& field,
                               std::size_t index) {
  const auto add_number = [&](std::uint8_t value_field, std::uint64_t value) {
    SizedFields out(encoded, event::annotations,
                    SizedFields::size_of_number(field.name) + SizedFields::size_of_number(value));
    out.add_number(annotation::name_iid, field.name);
    out.add_number(value_field, value);
  };
  const auto add_other = [&](auto add_value) {
    Message out(encoded);
    Message value(out, event::annotations);
    value.add_uint64(annotation::name_iid, field.name);
    add_value(value);
  };
  const auto add_string = [&](std::string_view text) {
    add_other([&](Message& value) { add_text(value, annotation::string_value, text); });
  };
  using enum trace::FieldType;
  switch (field.array ? bytes : field.type) {
    case u8:
    case u16:
    case u32:
    case u64:
      // Perfetto holds integers as signed.
      if (event.unsigned_at(index) > INT64_MAX) {
        return add_string(std::to_string(event.unsigned_at(index)));
      }
      return add_number(annotation::uint_value, event.unsigned_at(index));
    case i8:
    case i16:
    case i32:
    case i64:
      return add_number(annotation::int_value, static_cast<std::uint64_t>(event.signed_at(index)));
    case f32:
    case f64:
      return add_other([&](Message& value) {
        value.add_double(annotation::double_value, event.real_at(index));
      });
    case boolean:
      return add_number(annotation::bool_value, event.unsigned_at(index) != 0 ? 1 : 0);
    case address:
      return add_number(annotation::pointer_value, event.unsigned_at(index));
    case symbol:
    case stack:
      return add_other([&](Message& value) {
        value.add_uint64(annotation::string_value_iid,
                         text_of(event, field.type, event.unsigned_at(index)));
      });
    case string:
      return add_string(event.bytes_at(index));
    case enumeration:
    case bytes:
      return add_string(model::field_text(reader_, event, index).value_or(""));
  }
}

/// A stack is one string, with a line for each frame.
[[gnu::noinline]] Iid Arguments::text_of(const trace::Event& event, trace::FieldType type,
                                         std::uint64_t id) {
  const bool is_stack = type == trace::FieldType::stack;
  Iid& iid = (is_stack ? stacks_ : symbols_)[within_process(event, id)];
  if (iid != 0) return iid;
  std::string text;
  if (is_stack) {
    for (const model::Frame* frame : symbolizer_.frames(event.process(), id)) {
      text += (text.empty() ? "" : "\n") + frame->text();
    }
  } else {
    text = reader_.symbol(event.process(), id).value_or("");
  }
  return iid = packets_.intern(Table::strings, text);
}

}  // namespace telltale::exports::perfetto
