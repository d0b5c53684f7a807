#include "model/finding.hpp"

#include <algorithm>
#include <functional>
#include <tuple>

namespace telltale::model {
namespace {

void write_facts(Json& json, const std::vector<Fact>& facts) {
  for (const Fact& fact : facts) {
    std::visit([&](const auto& value) { json.member(fact.name, value); }, fact.value);
  }
}

}  // namespace

void rank(std::vector<Finding>& findings) {
  std::ranges::stable_sort(findings, std::greater(), [](const Finding& finding) {
    return std::tuple(finding.cost.share, finding.cost.time, finding.cost.bytes);
  });
}

void write(Json& json, const trace::Reader& reader, const Finding& finding) {
  json.object([&] {
    json.member("kind", finding.kind);
    write_facts(json, finding.members);
    if (finding.process) json.member("file", reader.processes()[*finding.process].file);
    json.member("process", finding.process);
    json.member("time_ns", finding.time);
    json.member("text", finding.text);
    json.member("advice", finding.advice);
    json.object("evidence", [&] { write_facts(json, finding.evidence); });
    json.object("cost", [&] {
      json.member("time_ns", finding.cost.time);
      json.member("bytes", finding.cost.bytes);
      json.member("share", finding.cost.share);
    });
  });
}

void write(Json& json, const Unseen& unseen) {
  json.object([&] {
    json.member("kind", unseen.kind);
    json.member("subject", unseen.subject);
    json.member("process", unseen.process);
    json.member("text", unseen.text);
    json.member("advice", unseen.advice);
  });
}

}  // namespace telltale::model
