// Usage: profile_bench TOOL GENERATE_JOB rate|scale RANKS EVENTS
//   rate:  `profile` on a trace converted from OTF2, beside libotf2 reading that archive; and the
//          job's export to Parquet.
//   scale: `profile` on a folder with a trace for each rank, with sound and with skewed clocks.
#include <filesystem>

#include "../recorder/child.hpp"
#include "formats/otf2/definitions.hpp"
#include "telltale/reader.hpp"

namespace {

using namespace telltale::bench;
namespace otf2 = telltale::import::otf2;

const std::string scratch = "parallel-bench";

Usage run_quietly(const Command& command) {
  return run(command, [](std::string_view) {});
}

template <class... Arguments>
OTF2_CallbackCode do_nothing(Arguments...) {
  return OTF2_CALLBACK_SUCCESS;
}

/// The library's quickest way, with no merging by time.
std::uint64_t read_each_location(OTF2_Reader* reader, const otf2::Definitions& definitions) {
  OTF2_EvtReaderCallbacks* callbacks = OTF2_EvtReaderCallbacks_New();
  OTF2_EvtReaderCallbacks_SetEnterCallback(callbacks, do_nothing);
  OTF2_EvtReaderCallbacks_SetLeaveCallback(callbacks, do_nothing);
  OTF2_EvtReaderCallbacks_SetMpiSendCallback(callbacks, do_nothing);
  OTF2_EvtReaderCallbacks_SetMpiRecvCallback(callbacks, do_nothing);
  std::uint64_t records = 0;
  for (const auto& [id, location] : definitions.locations) {
    OTF2_EvtReader* events = OTF2_Reader_GetEvtReader(reader, id);
    OTF2_Reader_RegisterEvtCallbacks(reader, events, callbacks, nullptr);
    std::uint64_t count = 0;
    otf2::require(OTF2_Reader_ReadAllLocalEvents(reader, events, &count), scratch);
    OTF2_Reader_CloseEvtReader(reader, events);
    records += count;
  }
  OTF2_EvtReaderCallbacks_Delete(callbacks);
  return records;
}

/// Its global reader, which gives all locations' events in order of time.
std::uint64_t read_merged(OTF2_Reader* reader, const otf2::Definitions& definitions) {
  OTF2_GlobalEvtReaderCallbacks* callbacks = OTF2_GlobalEvtReaderCallbacks_New();
  OTF2_GlobalEvtReaderCallbacks_SetEnterCallback(callbacks, do_nothing);
  OTF2_GlobalEvtReaderCallbacks_SetLeaveCallback(callbacks, do_nothing);
  OTF2_GlobalEvtReaderCallbacks_SetMpiSendCallback(callbacks, do_nothing);
  OTF2_GlobalEvtReaderCallbacks_SetMpiRecvCallback(callbacks, do_nothing);
  for (const auto& [id, location] : definitions.locations) OTF2_Reader_GetEvtReader(reader, id);
  OTF2_GlobalEvtReader* events = OTF2_Reader_GetGlobalEvtReader(reader);
  OTF2_Reader_RegisterGlobalEvtCallbacks(reader, events, callbacks, nullptr);
  std::uint64_t records = 0;
  otf2::require(OTF2_Reader_ReadAllGlobalEvents(reader, events, &records), scratch);
  OTF2_GlobalEvtReaderCallbacks_Delete(callbacks);
  return records;
}

void compare_with_bare_read(const std::string& how, const std::string& anchor, auto read,
                            const Command& profile) {
  std::uint64_t records = 0;
  const auto read_all = [&] {
    OTF2_Reader* reader = OTF2_Reader_Open(anchor.c_str());
    OTF2_Reader_SetSerialCollectiveCallbacks(reader);
    otf2::Definitions definitions;
    definitions.read(reader, anchor);
    for (const auto& [id, location] : definitions.locations) OTF2_Reader_SelectLocation(reader, id);
    OTF2_Reader_OpenEvtFiles(reader);
    records = read(reader, definitions);
    OTF2_Reader_Close(reader);
  };
  std::vector<double> theirs;
  std::vector<double> over_cpu;
  std::vector<double> over_wall;
  for (int run = 0; run < 9; ++run) {  // In turn, so that a busy moment hits both alike.
    theirs.push_back(seconds_in(CLOCK_PROCESS_CPUTIME_ID, read_all));
    const Usage ours = run_quietly(profile);
    over_cpu.push_back(theirs.back() / ours.cpu_seconds);
    over_wall.push_back(theirs.back() / ours.wall_seconds);
  }
  show("libotf2's bare read, " + how, static_cast<double>(records) / 1e6 / median(theirs),
       "M records/CPU-s (a span is two)");
  show("  its time over profile's CPU time", median(over_cpu), "times", Bound::at_least, 1.2);
  show("  and over profile's wall time", median(over_wall), "times", Bound::at_least, 1.2);
}

double millions_of_events(const std::string& path) {
  return static_cast<double>(telltale::trace::Reader(path).totals().events) / 1e6;
}

double megabytes_under(const std::string& folder) {
  std::uintmax_t bytes = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file()) bytes += entry.file_size();
  }
  return static_cast<double>(bytes) / 1e6;
}

void measure_parquet(const std::string& tool, const std::string& job) {
  const std::string data_set = scratch + "/parquet";
  Usage usage;
  const double seconds = median_of(5, [&] {
    std::filesystem::remove_all(data_set);
    usage = run_quietly({tool, "export", "--to", "parquet", "-o", data_set, job});
    return usage.cpu_seconds;
  });
  const double events = millions_of_events(job);
  show_rate("export to Parquet", events / seconds, 2);
  show("  peak memory", usage.peak_mb, "MB");
  show("  size of the traces", megabytes_under(job) / events, "bytes/event");
  show("  size of the data set", megabytes_under(data_set) / events, "bytes/event");
}

void measure_rate(const std::string& tool, const Command& generate) {
  const std::string anchor = scratch + "/traces.otf2";
  const std::string converted = scratch + "/converted.tell";
  run_quietly(generate);
  run_quietly({tool, "export", "--to", "otf2", "-o", anchor, generate[1]});
  run_quietly({tool, "convert", "-o", converted, anchor});
  show("events in the converted trace", millions_of_events(converted), "M");
  const Command profile{tool, "profile", "--json", converted};
  const Usage ours = show_cores("profile", profile);
  show_rate("profile", millions_of_events(converted) / ours.cpu_seconds, 20);
  compare_with_bare_read("merged", anchor, read_merged, profile);
  compare_with_bare_read("location by location", anchor, read_each_location, profile);
  measure_parquet(tool, generate[1]);
}

void measure_scale(const std::string& tool, Command generate) {
  for (const std::string clocks : {"sound", "skewed"}) {
    generate.resize(4);
    generate.push_back(clocks);
    run_quietly(generate);
    const Usage usage = run_quietly({tool, "profile", "--json", generate[1]});
    show(generate[2] + " ranks with " + clocks + " clocks", millions_of_events(generate[1]),
         "M events");
    show("  time", usage.wall_seconds, "s", Bound::at_most, 60);
    show("  time over CPU time", usage.wall_seconds / usage.cpu_seconds, "", Bound::at_most, 0.6);
    show("  peak memory", usage.peak_mb / 1024, "GB", Bound::at_most, 2);
  }
}

}  // namespace

int main(int count, char** arguments) {
  if (count != 6) {
    std::fputs("usage: profile_bench TOOL GENERATE_JOB rate|scale RANKS EVENTS\n", stderr);
    return 2;
  }
  const Command generate{arguments[2], scratch + "/ranks", arguments[4], arguments[5]};
  std::filesystem::remove_all(scratch);
  if (std::string_view(arguments[3]) == "rate") {
    measure_rate(arguments[1], generate);
  } else {
    measure_scale(arguments[1], generate);
  }
  std::filesystem::remove_all(scratch);
}
