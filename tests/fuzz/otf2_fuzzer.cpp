// Chance would never make an archive that libotf2 opens. So the input is a list of changes to a
// sound one, of four bytes each: a file, a place in it, and a new byte or a cut there.
#include <array>
#include <iterator>

#include "formats/otf2/otf2_maker.hpp"
#include "fuzz/import_harness.hpp"

namespace {

constexpr std::array archive_files{"traces.otf2", "traces.def", "traces/0.def", "traces/0.evt",
                                   "traces/1.evt"};

void write_sound_archive(const std::string& folder) {
  telltale::test::Otf2Maker made(folder, 2);
  const OTF2_RegionRef work = made.region("work");
  const OTF2_RegionRef call = made.region("MPI_Wait", OTF2_REGION_ROLE_FUNCTION, OTF2_PARADIGM_MPI);
  const OTF2_RegionRef barrier = made.region("barrier", OTF2_REGION_ROLE_BARRIER);
  const OTF2_MetricMemberRef member = 0;
  const OTF2_Type type = OTF2_TYPE_UINT64;
  const OTF2_MetricValue value{.unsigned_int = 5};
  OTF2_GlobalDefWriter_WriteMetricMember(made.definitions(), member, made.string("energy"), 0, 0, 0,
                                         type, OTF2_BASE_DECIMAL, -3, made.string("J"));
  OTF2_GlobalDefWriter_WriteMetricClass(made.definitions(), 0, 1, &member, 0, 0);
  OTF2_GlobalDefWriter_WriteCallingContext(made.definitions(), 1, work, 0, 2);
  OTF2_GlobalDefWriter_WriteCallingContext(made.definitions(), 2, call, 0, 3);
  for (const std::uint32_t rank : {0, 1}) {
    OTF2_EvtWriter* const out = made[rank];
    made.enter(rank, 1, work);
    OTF2_EvtWriter_Metric(out, nullptr, 1, 0, 1, &type, &value);
    OTF2_EvtWriter_CallingContextSample(out, nullptr, 2, 1, 1, 1);
    made.visit(rank, 2, 3, barrier);
    OTF2_EvtWriter_ThreadTeamEnd(out, nullptr, 3, 1);
    made.enter(rank, 4, call);
    OTF2_EvtWriter_MpiIrecvRequest(out, nullptr, 4, 1);
    OTF2_EvtWriter_MpiIsend(out, nullptr, 4, 1 - rank, 0, 1, 8, 2);
    OTF2_EvtWriter_MpiIrecv(out, nullptr, 5, 1 - rank, 0, 1, 8, 1);
    OTF2_EvtWriter_MpiRequestCancelled(out, nullptr, 5, 2);
    OTF2_EvtWriter_NonBlockingCollectiveRequest(out, nullptr, 5, 3);
    OTF2_EvtWriter_NonBlockingCollectiveComplete(out, nullptr, 5, 1, 0, 1, 8, 8, 3);
    OTF2_EvtWriter_MpiCollectiveBegin(out, nullptr, 5);
    OTF2_EvtWriter_MpiCollectiveEnd(out, nullptr, 6, 1, 0, 1, 8, 8);
    made.leave(rank, 6, call);
    OTF2_EvtWriter_MeasurementOnOff(out, nullptr, 7, OTF2_MEASUREMENT_OFF);
    made.leave(rank, 8, work);
  }
  made.close();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const telltale::fuzz::ImportHarness harness;
  static const auto sound = [] {
    write_sound_archive(harness.folder());
    std::array<std::string, archive_files.size()> contents;
    for (std::size_t i = 0; i < contents.size(); ++i) {
      std::ifstream in(harness.folder() / archive_files[i], std::ios::binary);
      contents[i].assign(std::istreambuf_iterator<char>(in), {});
    }
    return contents;
  }();
  auto contents = sound;
  for (; size >= 4; data += 4, size -= 4) {
    std::string& content = contents[data[0] % contents.size()];
    const std::size_t place = (data[1] << 8 | data[2]) % (content.size() + 1);
    const bool cut = data[0] >= 240;
    content.replace(place, cut ? std::string::npos : 1, cut ? 0 : 1, static_cast<char>(data[3]));
  }
  for (std::size_t i = 0; i < contents.size(); ++i) harness.write(archive_files[i], contents[i]);
  return harness.import_file("otf2", archive_files[0]);
}
