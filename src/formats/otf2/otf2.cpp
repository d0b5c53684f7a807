// Reads an OTF2 archive one location at a time, so that it has only one file open.
#include <fmt/core.h>

#include <filesystem>

#include "formats/common/import.hpp"
#include "formats/common/warnings.hpp"
#include "formats/otf2/callbacks.hpp"
#include "formats/otf2/file_end.hpp"
#include "formats/otf2/location.hpp"

namespace telltale::import::otf2 {
namespace {

class ArchiveReader {
 public:
  ArchiveReader(const File& file, trace::Writer& writer)
      : file_(file), writer_(writer), vocabulary_(definitions_, writer) {
    if (file.temporary || !file.path.ends_with(".otf2")) {
      throw trace::Error(file.name +
                         ": an OTF2 archive is read by its anchor file, which must be "
                         "named NAME.otf2 and lie beside NAME.def and the folder NAME");
    }
    capture_errors();
    reader_.reset(OTF2_Reader_Open(file.path.c_str()));
    require(reader_ != nullptr, file.name);
    require(OTF2_Reader_SetSerialCollectiveCallbacks(reader_.get()), file.name);
    require(OTF2_Reader_GetChunkSize(reader_.get(), &event_chunk_size_, &definition_chunk_size_),
            file.name);
    if (definitions_are_cut(std::filesystem::path(file.path).replace_extension(".def"),
                            definition_chunk_size_)) {
      throw trace::Error(file.name + ": its .def file is cut short");
    }
    definitions_.read(reader_.get(), file.name);
    set_callbacks(callbacks_.get());
  }

  void read() {
    if (definitions_.locations.empty()) throw trace::Error(file_.name + ": it has no locations");
    for (const auto& [id, location] : definitions_.locations) {
      require(OTF2_Reader_SelectLocation(reader_.get(), id), file_.name);
    }
    require(OTF2_Reader_OpenDefFiles(reader_.get()), file_.name);
    require(OTF2_Reader_OpenEvtFiles(reader_.get()), file_.name);
    std::uint64_t job = 0;
    require(OTF2_Reader_GetTraceId(reader_.get(), &job), file_.name);
    for (const auto& [id, process] : definitions_.processes) {
      if (!process.locations.empty()) read_process(process, job);
    }
    report_oddities();
  }

 private:
  void read_process(const Definitions::Process& given, std::uint64_t job) {
    const auto node = definitions_.node_names.find(given.node);
    const auto process = writer_.add_process(
        {.command = std::string(definitions_.text(given.name)),
         .host = std::string(
             node == definitions_.node_names.end() ? "" : definitions_.text(node->second))});
    if (given.rank) writer_.set_property(process, "rank", std::to_string(*given.rank));
    writer_.set_property(process, "job", fmt::format("{:016x}", job));
    ProcessCounts counts{given.rank.value_or(-1)};
    oddities_.emplace_back(process, Oddities());
    for (const OTF2_LocationRef id : given.locations) read_location(process, counts, id);
  }

  void read_location(trace::Writer::Process process, ProcessCounts& counts, OTF2_LocationRef id) {
    const Definitions::Location& given = definitions_.locations.at(id);
    const auto stream = writer_.add_stream(process, definitions_.text(given.name));
    Oddities& oddities = oddities_.back().second;
    Location location(definitions_, vocabulary_, counts, oddities, {writer_, stream});
    std::uint64_t count = 0;
    capture_errors();
    const std::string fault = read_events(id, location, count);
    location.finish();
    oddities.unknown_records += count - std::min(count, location.understood());
    if (fault.empty() || (given.events == 0 && count == 0)) return;
    if (given.events > count) writer_.add_lost(stream, given.events - count);
    if (++damaged_ <= max_named) {
      Warnings(writer_, process)
          .missing(fmt::format("{}: location {} cannot be read beyond {} of its {} records: {}",
                               file_.name, id, count, given.events, fault));
    }
  }

  [[nodiscard]] std::filesystem::path file_of(OTF2_LocationRef id, std::string_view suffix) const {
    return std::filesystem::path(file_.path).replace_extension() / fmt::format("{}.{}", id, suffix);
  }

  /// They hold the clock's offsets and the ids' mappings, and are optional.
  bool read_local_definitions(OTF2_LocationRef id) {
    std::error_code absent;
    const std::uint64_t most = file_size(file_of(id, "def"), absent);
    if (absent) return true;
    OTF2_DefReader* local = OTF2_Reader_GetDefReader(reader_.get(), id);
    if (local == nullptr) return false;
    std::uint64_t count = 0;
    const OTF2_ErrorCode result =
        OTF2_Reader_ReadLocalDefinitions(reader_.get(), local, most, &count);
    OTF2_Reader_CloseDefReader(reader_.get(), local);
    return result == OTF2_SUCCESS;
  }

  /// Returns what went wrong, if anything did.
  std::string read_events(OTF2_LocationRef id, Location& location, std::uint64_t& count) {
    if (definitions_are_cut(file_of(id, "def"), definition_chunk_size_))
      return "its .def file is cut short";
    OTF2_Reader* reader = reader_.get();
    OTF2_EvtReader* events = OTF2_Reader_GetEvtReader(reader, id);
    if (events == nullptr) return last_error();
    const EventFile file = inspect_events(file_of(id, "evt"), event_chunk_size_);
    const bool ok =
        read_local_definitions(id) &&
        OTF2_Reader_RegisterEvtCallbacks(reader, events, callbacks_.get(), &location) ==
            OTF2_SUCCESS &&
        OTF2_Reader_ReadLocalEvents(reader, events, file.events, &count) == OTF2_SUCCESS;
    OTF2_Reader_CloseEvtReader(reader, events);
    if (!ok) return last_error();
    return file.cut_short ? "its .evt file is cut short" : "";
  }

  [[nodiscard]] std::uint64_t in_all(std::uint64_t Oddities::*count) const {
    std::uint64_t sum = 0;
    for (const auto& [process, oddities] : oddities_) sum += oddities.*count;
    return sum;
  }

  /// In the same words for each process that lacks them, so that a report says it once.
  void declare_skipped(std::uint64_t Oddities::*count, const char* subject,
                       const char* what) const {
    const std::string reason = fmt::format("{}: {} ({} in all)", file_.name, what, in_all(count));
    for (const auto& [process, oddities] : oddities_) {
      if (oddities.*count == 0) continue;
      writer_.declare(process, {.subject = subject, .reason = reason, .events = oddities.*count});
    }
  }

  void report_oddities() const {
    if (oddities_.empty()) return;
    declare_skipped(&Oddities::unknown_records, "", "records of unknown kinds are skipped");
    declare_skipped(&Oddities::stray_leaves, "par.region",
                    "regions are left that were never entered");
    declare_skipped(&Oddities::unfinished_receives, "par.receive",
                    "non-blocking receives have no record of their completion");
    declare_skipped(&Oddities::unfinished_collectives, "par.collective",
                    "non-blocking collectives have no record of their completion");
    Warnings warnings(writer_, oddities_.back().first);
    if (damaged_ > max_named) {
      warnings.missing(
          fmt::format("{}: {} more locations are damaged", file_.name, damaged_ - max_named));
    }
    if (const std::uint64_t renamed = in_all(&Oddities::renamed_regions); renamed != 0) {
      warnings.remark(fmt::format(
          "{}: regions left under another name keep their first ({} in all)", file_.name, renamed));
    }
  }

  static constexpr std::uint64_t max_named = 5;

  const File& file_;
  trace::Writer& writer_;
  Definitions definitions_;
  Vocabulary vocabulary_;
  std::unique_ptr<OTF2_Reader, OTF2_ErrorCode (*)(OTF2_Reader*)> reader_{nullptr,
                                                                         OTF2_Reader_Close};
  std::unique_ptr<OTF2_EvtReaderCallbacks, void (*)(OTF2_EvtReaderCallbacks*)> callbacks_{
      OTF2_EvtReaderCallbacks_New(), OTF2_EvtReaderCallbacks_Delete};
  std::uint64_t event_chunk_size_ = 0;
  std::uint64_t definition_chunk_size_ = 0;
  std::vector<std::pair<trace::Writer::Process, Oddities>> oddities_;
  std::uint64_t damaged_ = 0;
};

/// After a chunk header and the mark of the byte order.
bool is_anchor(const File& /*file*/, std::string_view head) {
  return head.starts_with('\3') && head.size() > 7 && head.substr(2, 4) == "OTF2" &&
         head[6] == '\0';
}

void read_archive(const File& file, const Options& /*options*/, trace::Writer& writer) {
  ArchiveReader(file, writer).read();
}

}  // namespace

extern const Format archive_format{"otf2", "An OTF2 archive, by its .otf2 file", is_anchor,
                                   read_archive};

}  // namespace telltale::import::otf2
