// Writes an OTF2 archive with OTF2's own library, for tests and the fuzzer. A tick is a nanosecond.
#pragma once

#include <otf2/otf2.h>

#include <string>
#include <vector>

namespace telltale::test {

/// Each location is a rank of its own, and communicator 0 holds them all.
class Otf2Maker {
 public:
  Otf2Maker(const std::string& folder, std::size_t ranks)
      : anchor_(folder + "/traces.otf2"),
        archive_(OTF2_Archive_Open(folder.c_str(), "traces", OTF2_FILEMODE_WRITE,
                                   OTF2_CHUNK_SIZE_MIN, OTF2_CHUNK_SIZE_MIN, OTF2_SUBSTRATE_POSIX,
                                   OTF2_COMPRESSION_NONE)) {
    static constexpr OTF2_FlushCallbacks flush{[](void*, OTF2_FileType, OTF2_LocationRef, void*,
                                                  bool) -> OTF2_FlushType { return OTF2_FLUSH; },
                                               nullptr};
    OTF2_Archive_SetFlushCallbacks(archive_, &flush, nullptr);
    OTF2_Archive_SetSerialCollectiveCallbacks(archive_);
    OTF2_Archive_OpenEvtFiles(archive_);
    for (std::size_t rank = 0; rank < ranks; ++rank) {
      locations_.push_back(rank);
      writers_.push_back(OTF2_Archive_GetEvtWriter(archive_, rank));
    }
    definitions_ = OTF2_Archive_GetGlobalDefWriter(archive_);
    OTF2_GlobalDefWriter_WriteClockProperties(definitions_, 1'000'000'000, 0, 0,
                                              OTF2_UNDEFINED_TIMESTAMP);
    string("");
  }

  OTF2_GlobalDefWriter* definitions() { return definitions_; }
  OTF2_EvtWriter* operator[](std::size_t rank) { return writers_[rank]; }

  OTF2_StringRef string(const std::string& text) {
    OTF2_GlobalDefWriter_WriteString(definitions_, strings_, text.c_str());
    return strings_++;
  }
  OTF2_RegionRef region(const std::string& name, OTF2_RegionRole role = OTF2_REGION_ROLE_FUNCTION,
                        OTF2_Paradigm paradigm = OTF2_PARADIGM_USER) {
    const OTF2_StringRef text = string(name);
    OTF2_GlobalDefWriter_WriteRegion(definitions_, regions_, text, text, 0, role, paradigm, 0, 0, 0,
                                     0);
    return regions_++;
  }
  void enter(std::size_t rank, OTF2_TimeStamp time, OTF2_RegionRef region) {
    OTF2_EvtWriter_Enter(writers_[rank], nullptr, time, region);
  }
  void leave(std::size_t rank, OTF2_TimeStamp time, OTF2_RegionRef region) {
    OTF2_EvtWriter_Leave(writers_[rank], nullptr, time, region);
  }
  void visit(std::size_t rank, OTF2_TimeStamp start, OTF2_TimeStamp end, OTF2_RegionRef region) {
    enter(rank, start, region);
    leave(rank, end, region);
  }

  /// Gives the anchor's path. The list of MPI's locations is group 0.
  const std::string& close(OTF2_GroupRef communicator_group = 1) {
    OTF2_GlobalDefWriter_WriteSystemTreeNode(definitions_, 0, 0, 0,
                                             OTF2_UNDEFINED_SYSTEM_TREE_NODE);
    for (const OTF2_LocationRef rank : locations_) {
      std::uint64_t events = 0;
      OTF2_EvtWriter_GetNumberOfEvents(writers_[rank], &events);
      OTF2_Archive_CloseEvtWriter(archive_, writers_[rank]);
      const auto group = static_cast<OTF2_LocationGroupRef>(rank);
      OTF2_GlobalDefWriter_WriteLocationGroup(definitions_, group, 0,
                                              OTF2_LOCATION_GROUP_TYPE_PROCESS, 0,
                                              OTF2_UNDEFINED_LOCATION_GROUP);
      OTF2_GlobalDefWriter_WriteLocation(definitions_, rank, 0, OTF2_LOCATION_TYPE_CPU_THREAD,
                                         events, group);
    }
    const auto size = static_cast<std::uint32_t>(locations_.size());
    const std::vector<std::uint64_t> backwards(locations_.rbegin(), locations_.rend());
    OTF2_GlobalDefWriter_WriteGroup(definitions_, 0, 0, OTF2_GROUP_TYPE_COMM_LOCATIONS,
                                    OTF2_PARADIGM_MPI, 0, size,
                                    (ranks_run_backwards ? backwards : locations_).data());
    OTF2_GlobalDefWriter_WriteGroup(definitions_, communicator_group, 0, OTF2_GROUP_TYPE_COMM_GROUP,
                                    OTF2_PARADIGM_MPI, 0, size, locations_.data());
    OTF2_GlobalDefWriter_WriteComm(definitions_, 0, 0, communicator_group, OTF2_UNDEFINED_COMM, 0);
    OTF2_Archive_CloseEvtFiles(archive_);
    OTF2_Archive_OpenDefFiles(archive_);
    for (const OTF2_LocationRef rank : locations_) {
      OTF2_Archive_CloseDefWriter(archive_, OTF2_Archive_GetDefWriter(archive_, rank));
    }
    OTF2_Archive_CloseDefFiles(archive_);
    OTF2_Archive_Close(archive_);
    return anchor_;
  }

  bool ranks_run_backwards = false;

 private:
  std::string anchor_;
  OTF2_Archive* archive_;
  OTF2_GlobalDefWriter* definitions_ = nullptr;
  std::vector<std::uint64_t> locations_;
  std::vector<OTF2_EvtWriter*> writers_;
  OTF2_StringRef strings_ = 0;
  OTF2_RegionRef regions_ = 0;
};

}  // namespace telltale::test
