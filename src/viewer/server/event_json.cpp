#include "base/json.hpp"
#include "model/field_printer.hpp"
#include "model/fields.hpp"
#include "viewer/server/answers.hpp"

namespace telltale::view {
namespace {

void describe_field(Json& json, const Reading& reading, const trace::Event& event,
                    std::size_t index) {
  const trace::Reader& reader = reading.reader();
  const trace::Field& field = reader.types()[event.type()].fields[index];
  json.member("name", field.name);
  json.member("unit", field.unit);
  json.member("value", model::field_text(reader, event, index));
  if (field.type == trace::FieldType::address) {
    json.member("label", reader.label(event, event.unsigned_at(index)));
  }
  if (field.type != trace::FieldType::stack) return;
  const auto frames = reading.symbolizer().frames(event.process(), event.unsigned_at(index));
  if (frames.empty()) return;
  json.array("stack", [&] {
    for (const model::Frame* frame : frames) json.value(frame->text());
  });
}

void describe_position(Json& json, const Reading& reading, Position position) {
  json.member("time", reading.to_page(position.time));
  json.member("stream", position.stream);
  json.member("sequence", position.sequence);
}

}  // namespace

std::string event_json(const Reading& reading, std::optional<Position> position) {
  const trace::Reader& reader = reading.reader();
  std::string text;
  Json json(text);
  const auto describe = [&](const trace::Event& event) {
    const trace::EventType& type = reader.types()[event.type()];
    const analysis::Appearance appearance(type);
    json.object([&] {
      describe_position(json, reading, {event.time(), event.stream(), event.sequence()});
      json.member("type", type.name);
      json.member("subject", appearance.subject(reader, event));
      json.member("title", appearance.title(appearance.subject(reader, event)));
      json.member("description", type.description);
      json.member("shape", model::name_of(type.shape));
      json.member("duration", event.duration());
      json.member("open", event.open());
      json.array("fields", [&] {
        for (std::size_t i = 0; i < type.fields.size(); ++i) {
          json.object([&] { describe_field(json, reading, event, i); });
        }
      });
    });
  };
  return position && visit_event(reader, *position, describe) ? text : "null";
}

std::string tallies_json(const Reading& reading, const std::vector<Tally>& tallies) {
  std::string text;
  Json json(text);
  json.array([&] {
    for (const Tally& tally : tallies) {
      json.object([&] {
        json.member("title", reading.names().name(tally.name).title);
        json.member("open", reading.names().name(tally.name).open);
        json.member("count", tally.count);
        if (!tally.span) return;
        json.member("total", tally.total);
        json.member("longest", tally.longest);
        json.object("longestAt", [&] { describe_position(json, reading, tally.longest_at); });
      });
    }
  });
  return text;
}

}  // namespace telltale::view
