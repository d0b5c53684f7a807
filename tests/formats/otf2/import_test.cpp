// Archives as real tools write them, made here with OTF2's own library.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>

#include "formats/imported.hpp"
#include "formats/otf2/otf2_maker.hpp"
#include "support/tool.hpp"

namespace telltale::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Otf2 : public testing::Test {
 protected:
  TempFolder folder_;
  Otf2Maker made_{folder_ / "archive", 2};
};

TEST_F(Otf2, RegionsAreWorkCallsOrWaitsByRoleParadigmAndName) {
  struct Case {
    const char* type;
    const char* name;
    OTF2_RegionRole role = OTF2_REGION_ROLE_FUNCTION;
    OTF2_Paradigm paradigm = OTF2_PARADIGM_USER;
  };
  const std::vector<Case> cases{
      {"wait", "!$omp barrier @a.c:3", OTF2_REGION_ROLE_BARRIER, OTF2_PARADIGM_OPENMP},
      {"wait", "!$omp taskwait", OTF2_REGION_ROLE_TASK_WAIT, OTF2_PARADIGM_OPENMP},
      {"wait", "join", OTF2_REGION_ROLE_THREAD_WAIT, OTF2_PARADIGM_PTHREAD},
      {"wait", "omp_set_lock", OTF2_REGION_ROLE_WRAPPER, OTF2_PARADIGM_OPENMP},
      {"wait", "pthread_mutex_lock"},
      {"wait", "OpenMP implicit barrier"},
      {"wait", "cuCtxSynchronize", OTF2_REGION_ROLE_WRAPPER, OTF2_PARADIGM_CUDA},
      {"wait", "hipDeviceSynchronize()"},
      {"wait", "clFinish", OTF2_REGION_ROLE_WRAPPER, OTF2_PARADIGM_OPENCL},
      {"call", "shmem_barrier_all", OTF2_REGION_ROLE_BARRIER, OTF2_PARADIGM_SHMEM},
      {"call", "MPI_Put", OTF2_REGION_ROLE_RMA, OTF2_PARADIGM_MPI},
      {"call", "mpi_send_"},
      {"region", "mpi_setup_", OTF2_REGION_ROLE_FUNCTION, OTF2_PARADIGM_COMPILER},
      {"region", "PARALLEL", OTF2_REGION_ROLE_ARTIFICIAL, OTF2_PARADIGM_MPI},
      {"region", "critical with its body", OTF2_REGION_ROLE_CRITICAL, OTF2_PARADIGM_OPENMP},
      {"region", "pthread_mutex_unlock", OTF2_REGION_ROLE_WRAPPER, OTF2_PARADIGM_PTHREAD},
      {"region", "cudaMemcpyAsync", OTF2_REGION_ROLE_WRAPPER, OTF2_PARADIGM_CUDA},
      {"region", "synchronize_halo"}};
  Texts expected;
  for (const auto& [type, name, role, paradigm] : cases) {
    made_.visit(0, 0, 0, made_.region(name, role, paradigm));
    expected.push_back(std::string("0+0 par.") + type + " name='" + name + "'");
  }
  EXPECT_EQ(Imported(made_.close()).events(), expected);
}

TEST_F(Otf2, AGroupDefinedTwiceStillGivesRanks) {
  made_.ranks_run_backwards = true;
  OTF2_EvtWriter_MpiSend(made_[0], nullptr, 1, 0, 0, 7, 64);
  const Imported archive(made_.close(0));
  EXPECT_EQ(archive.processes[0].rank, 1);
  EXPECT_THAT(archive.events(), ElementsAre("1 par.send receiver=0 communicator=0 tag=7 size=64"));
}

TEST_F(Otf2, ReceivesThatNeverCompleteCostOnlyTheirOwnChannel) {
  for (int rank = 0; rank < 2; ++rank) {
    OTF2_EvtWriter_MpiIrecvRequest(made_[rank], nullptr, 1, 99);
    for (const int tag : {1, 1, 2})
      OTF2_EvtWriter_MpiSend(made_[rank], nullptr, 2, 1 - rank, 0, tag, 8);
    for (const int tag : {1, 2})
      OTF2_EvtWriter_MpiRecv(made_[rank], nullptr, 5, 1 - rank, 0, tag, 8);
  }
  const Json profile = tool_json({"profile", "--json", made_.close()});
  EXPECT_EQ(profile["messages"]["matched"], 2);
  EXPECT_EQ(profile["messages"]["unmatched_receives"], 2);
  EXPECT_EQ(profile["coverage"].size(), 1U);
}

TEST_F(Otf2, ARegionLeftUnderAnotherNameEndsThere) {
  const OTF2_RegionRef main = made_.region("main");
  made_.enter(0, 0, main);
  made_.enter(0, 1, made_.region("task"));
  made_.leave(0, 2, made_.region("renamed"));
  made_.leave(0, 9, main);
  const Imported archive(made_.close());
  EXPECT_THAT(archive.events(),
              ElementsAre("1+1 par.region name='task'", "0+9 par.region name='main'"));
  EXPECT_TRUE(archive.totals.complete);
}

TEST_F(Otf2, ARegionEnteredWhileRecordingWasOffEndsNoOther) {
  const OTF2_RegionRef main = made_.region("main");
  made_.enter(0, 0, main);
  OTF2_EvtWriter_MeasurementOnOff(made_[0], nullptr, 1, OTF2_MEASUREMENT_OFF);
  OTF2_EvtWriter_MeasurementOnOff(made_[0], nullptr, 2, OTF2_MEASUREMENT_ON);
  made_.leave(0, 3, made_.region("unseen"));
  made_.leave(0, 9, main);
  const Imported archive(made_.close());
  EXPECT_THAT(archive.events("par."), ElementsAre("0+9 par.region name='main'"));
  EXPECT_FALSE(archive.totals.complete);
}

TEST_F(Otf2, BytesAfterTheEndOfAFileAreIgnoredButACutIsNot) {
  const OTF2_RegionRef region = made_.region("work");
  OTF2_EvtWriter_MpiRequestTest(made_[0], nullptr, 0, OTF2_UNDEFINED_UINT64);
  made_.visit(0, 0x0102, 0x0103, region);
  made_.visit(0, 0x0104, 0x0105, region);
  const std::string anchor = made_.close();
  const Texts clean = Imported(anchor).events();
  const std::string events = read_file(folder_ / "archive/traces/0.evt");
  ASSERT_EQ(clean.size(), 3);
  for (const char* tail : {"\n", "\r\n", "more than the head of a chunk takes"}) {
    for (const auto& file : std::filesystem::recursive_directory_iterator(folder_.path())) {
      if (file.is_regular_file()) write_file(file.path(), read_file(file.path()) + tail);
    }
    const Imported archive(anchor);
    EXPECT_EQ(archive.events(), clean);
    EXPECT_THAT(archive.warnings, IsEmpty());
  }
  // One cut falls after a timestamp's first bytes, which look like the mark that ends a file.
  for (std::size_t size = 0; size + 2 < events.size(); ++size) {
    folder_.write("archive/traces/0.evt", events.substr(0, size));
    ASSERT_THAT(Imported(anchor).warnings, ElementsAre(HasSubstr("location 0 cannot be read")))
        << size;
  }
}

TEST_F(Otf2, MetricsAreScaledToTheirUnitsHoweverManyThereAre) {
  std::vector<OTF2_MetricMemberRef> members;
  std::vector<OTF2_Type> types;
  const auto member = [&](const std::string& name, OTF2_Type type, OTF2_Base base, int exponent) {
    members.push_back(static_cast<OTF2_MetricMemberRef>(members.size()));
    types.push_back(type);
    OTF2_GlobalDefWriter_WriteMetricMember(made_.definitions(), members.back(), made_.string(name),
                                           0, 0, 0, type, base, exponent, 0);
  };
  member("memory", OTF2_TYPE_UINT64, OTF2_BASE_BINARY, 10);
  member("power", OTF2_TYPE_INT64, OTF2_BASE_DECIMAL, -3);
  member("energy", OTF2_TYPE_DOUBLE, OTF2_BASE_DECIMAL, 3);
  while (members.size() < 65) member("c" + std::to_string(members.size()), OTF2_TYPE_UINT64, 0, 0);
  std::vector<OTF2_MetricValue> values{
      {.unsigned_int = 3}, {.signed_int = -1009}, {.floating_point = 1.5}};
  values.resize(65, {.unsigned_int = UINT64_MAX});
  OTF2_GlobalDefWriter_WriteMetricClass(made_.definitions(), 0, 65, members.data(), 0, 0);
  OTF2_EvtWriter_Metric(made_[0], nullptr, 1, 0, 65, types.data(), values.data());
  EXPECT_THAT(Imported(made_.close()).events(),
              ElementsAre(HasSubstr("memory=3072 power=-1.009 energy=1500 c3=18446744073709551615"),
                          "1 otf2.metric c64=18446744073709551615"));
}

TEST_F(Otf2, CollectivesThatDoNotBlockAreNumberedAsTheyStart) {
  for (const int request : {1, 2}) {
    OTF2_EvtWriter_NonBlockingCollectiveRequest(made_[0], nullptr, request, request);
  }
  OTF2_EvtWriter_NonBlockingCollectiveComplete(made_[0], nullptr, 5, OTF2_COLLECTIVE_OP_BCAST, 0, 1,
                                               0, 8, 2);
  OTF2_EvtWriter_NonBlockingCollectiveComplete(made_[0], nullptr, 6, OTF2_COLLECTIVE_OP_BARRIER, 0,
                                               OTF2_UNDEFINED_UINT32, 0, 0, 1);
  using testing::MatchesRegex;
  EXPECT_THAT(
      Imported(made_.close()).events(),
      testing::UnorderedElementsAre(MatchesRegex("1 par.join .* number=0 root=-1 .*"),
                                    MatchesRegex("6 par.await .* number=0 root=-1"),
                                    MatchesRegex("2 par.join .* number=1 root=1 sent=0 received=8"),
                                    MatchesRegex("5 par.await .* number=1 root=1")));
}

TEST_F(Otf2, SamplesHaveTheirStacksAndOtherRecordsTheirValues) {
  OTF2_GlobalDefWriter* const definitions = made_.definitions();
  OTF2_GlobalDefWriter_WriteCallingContext(definitions, 0, made_.region("main"), 0,
                                           OTF2_UNDEFINED_CALLING_CONTEXT);
  OTF2_GlobalDefWriter_WriteCallingContext(definitions, 1, made_.region("hot"), 0, 0);
  OTF2_GlobalDefWriter_WriteInterruptGenerator(definitions, 0, made_.string("cycles"), 0, 0, 0, 1);
  OTF2_EvtWriter_CallingContextEnter(made_[0], nullptr, 1, 0, 1);
  OTF2_EvtWriter_CallingContextSample(made_[0], nullptr, 2, 1, 2, 0);
  OTF2_EvtWriter_RmaPut(made_[0], nullptr, 3, 4, 1, 4096, 77);
  OTF2_EvtWriter_CallingContextLeave(made_[0], nullptr, 5, 0);
  const std::string anchor = made_.close();
  const Imported archive(anchor);
  EXPECT_THAT(archive.events(), ElementsAre(HasSubstr("2 otf2.sample function='hot'"),
                                            "3 otf2.rma_put win=4 remote=1 size=4096 id=77",
                                            "1+4 par.region name='main'"));
  EXPECT_TRUE(archive.totals.complete);
  EXPECT_EQ(query(anchor, "SELECT stack, generator FROM otf2.sample"),
            Json::parse(R"([{"stack": ["hot", "main"], "generator": "cycles"}])"));
}

}  // namespace
}  // namespace telltale::test
