// What the reports that replay one process's heap share.
#pragma once

#include "analysis/lifetimes/survey.hpp"
#include "report/report.hpp"

namespace telltale::report {

class HeapReplay : public Result {
 public:
  [[nodiscard]] std::vector<std::string> warnings() const override { return notes_; }

 protected:
  HeapReplay(const Request& request, std::optional<std::uint64_t> process)
      : reader_(request.reader),
        survey_(lifetimes::choose_heap(
            reader_, process, [&](std::string_view note) { notes_.emplace_back(note); },
            request.window)) {
    coverage =
        model::Coverage(reader_)
            .of(survey_.process)
            .about({"heap"})
            .during({survey_.start ? survey_.start->begin + 1 : all_time.from, request.window.to});
  }

  const trace::Reader& reader_;
  std::vector<std::string> notes_;
  lifetimes::Survey survey_;
};

/// They give no findings, so nothing is replayed to look for any.
class NoReplay final : public Result {
  void text(Sink& /*out*/) const override {}
  void json(Json& /*json*/) const override {}
};

inline bool has_heap_objects(const trace::Reader& reader) {
  return has_events(reader, [](const auto& type) {
    return type.name == "heap.alloc" || type.name == "heap.snapshot_end";
  });
}

}  // namespace telltale::report
