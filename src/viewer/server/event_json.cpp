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

void describe_message(Json& json, Reading& reading, const trace::Event& event) {
  using Types = std::array<std::string_view, 2>;
  constexpr Types sends{"par.send", "par.spawn"}, receives{"par.receive", "par.task"};
  const std::string& type = reading.reader().types()[event.type()].name;
  const bool is_send = std::ranges::count(sends, type) != 0;
  if (!is_send && std::ranges::count(receives, type) == 0) return;
  const std::optional<Arrow> arrow = reading.timeline().arrows().at(event.stream(), event.time());
  for (const std::string_view other : is_send ? receives : sends) {
    const std::optional<Position> end =
        arrow ? identify(reading.reader(), {{is_send ? arrow->receiver : arrow->sender},
                                            is_send ? arrow->received : arrow->sent,
                                            std::string(other)})
              : std::nullopt;
    if (!end) continue;
    return json.object("message", [&] {
      json.member("isSend", is_send);
      json.object("otherEnd", [&] { describe_position(json, reading, *end); });
    });
  }
}

}  // namespace

std::string event_json(Reading& reading, std::optional<Position> position) {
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
      describe_message(json, reading, event);
      json.array("fields", [&] {
        for (std::size_t i = 0; i < type.fields.size(); ++i) {
          json.object([&] { describe_field(json, reading, event, i); });
        }
      });
    });
  };
  return position && visit_event(reader, *position, describe) ? text : "null";
}

std::string tallies_json(const Reading& reading, const std::vector<Tally>& tallies,
                         const std::map<trace::ProcessId, std::vector<LevelTally>>& levels) {
  std::string text;
  Json json(text);
  const auto describe_level = [&](trace::ProcessId process, const LevelTally& tally) {
    json.member("process", process);
    json.member("type", reading.names().name(tally.name).type);
    json.member("subject", reading.names().name(tally.name).subject);
    json.member("field", tally.field->name);
    json.member("unit", tally.field->unit);
    json.member("count", tally.count);
    json.member("least", tally.least);
    json.member("mean", tally.sum / static_cast<double>(tally.count));
    json.member("most", tally.most);
  };
  json.object([&] {
    json.objects("events", tallies, [&](const Tally& tally) {
      json.member("title", reading.names().name(tally.name).title);
      json.member("open", reading.names().name(tally.name).open);
      json.member("count", tally.count);
      if (!tally.span) return;
      json.member("total", tally.total);
      json.member("longest", tally.longest);
      json.object("longestAt", [&] { describe_position(json, reading, tally.longest_at); });
    });
    json.array("levels", [&] {
      for (const auto& own : levels) {
        for (const LevelTally& tally : own.second)
          json.object([&] { describe_level(own.first, tally); });
      }
    });
  });
  return text;
}

std::string open_spans_json(const Reading& reading, Json::Limits limits) {
  std::string text;
  Json json(text, limits);
  json.object([&] {
    json.objects("spans", open_spans(reading.reader()), [&](const OpenSpan& span) {
      const trace::Stream& stream = reading.reader().streams()[span.position.stream];
      describe_position(json, reading, span.position);
      json.member("process", stream.process);
      json.member("thread", stream.name);
      json.member("duration", span.duration);
      json.member("title", span.title);
    });
  });
  return text;
}

}  // namespace telltale::view
