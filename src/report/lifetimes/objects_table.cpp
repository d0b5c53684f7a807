#include <array>

#include "analysis/lifetimes/names.hpp"
#include "analysis/lifetimes/report.hpp"
#include "report/lifetimes/objects_table.hpp"

namespace telltale::report {
namespace {

class ObjectRows final : public lifetimes::Observer {
 public:
  ObjectRows(const trace::Reader& reader, const lifetimes::Survey& survey, Rows& rows)
      : survey_(survey), names_(reader, survey.process), rows_(rows) {}

  void finished(const lifetimes::Lifetime& lifetime) override {
    constexpr std::array<std::string_view, 4> spaces{"ordinary", "immortal", "boot", "existing"};
    const lifetimes::Birth& birth = lifetime.birth;
    if (birth.time < survey_.window.from) return;
    const bool died_in_time = survey_.latest_report == 0;
    rows_.add({id_of(birth, survey_), birth.latest_size, birth.bytes, bytes_at(lifetime.died),
               bytes_at(lifetime.reclaimed), names_.type(birth), names_.site(birth),
               names_.label(lifetime), spaces[static_cast<std::size_t>(birth.space)], birth.address,
               birth.time, died_in_time ? time_at(lifetime.died) : std::nullopt,
               time_at(lifetime.reclaimed),
               survey_.lacks_events() ? "incomplete" : name_of(survey_.basis), survey_.process});
  }

 private:
  static Cell bytes_at(const std::optional<lifetimes::Moment>& moment) {
    return moment ? Cell(moment->bytes) : std::nullopt;
  }
  static Cell time_at(const std::optional<lifetimes::Moment>& moment) {
    return moment ? Cell(moment->time) : std::nullopt;
  }

  const lifetimes::Survey& survey_;
  lifetimes::Names names_;
  Rows& rows_;
};

}  // namespace

// Byte counts are signed so that a difference of two may be negative.
TableDefinition objects_table() {
  return {
      "objects",
      "One row for each object; born, died and reclaimed are in bytes allocated so far",
      {{"id", ColumnType::u64},
       {"size", ColumnType::i64},
       {"born", ColumnType::i64},
       {"died", ColumnType::i64},
       {"reclaimed", ColumnType::i64},
       {"type", ColumnType::text},
       {"site", ColumnType::text},
       {"label", ColumnType::text},
       {"space", ColumnType::text},
       {"address", ColumnType::u64},
       {"born_time", ColumnType::i64},
       {"died_time", ColumnType::i64},
       {"reclaimed_time", ColumnType::i64},
       {"basis", ColumnType::text},
       {"_process", ColumnType::i64}},
      [](const Request& request, Rows& rows) {
        const trace::Reader& reader = request.reader;
        for (const lifetimes::Survey& survey : lifetimes::survey_heaps(reader, request.window)) {
          ObjectRows observer(reader, survey, rows);
          find_lifetimes(reader, survey, observer);
        }
      }};
}

}  // namespace telltale::report
