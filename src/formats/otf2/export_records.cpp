#include "formats/otf2/export_records.hpp"

#include <algorithm>
#include <tuple>

namespace telltale::exports::otf2 {
namespace {

class RecordWriter {
 public:
  RecordWriter(Records records, OTF2_EvtWriter* writer, std::string_view path)
      : records_(std::move(records)), writer_(writer), path_(path) {
    std::ranges::sort(records_.visits, [](const Visit& a, const Visit& b) {
      return std::tie(a.start, b.end, b.sequence) < std::tie(b.start, a.end, a.sequence);
    });
    std::ranges::stable_sort(records_.transfers, {}, [](const Transfer& transfer) {
      return std::pair(transfer.time, transfer.sequence);
    });
    for (const Transfer& transfer : records_.transfers) {
      if (!transfer.is_send && transfer.posted != 0) postings_.push_back(transfer.posted);
    }
    std::ranges::sort(postings_);
  }

  void write() {
    for (const Visit& visit : records_.visits) {
      while (!open_.empty() && soonest().end <= visit.start && soonest().start < visit.end) leave();
      transfer_while([&](const Transfer& next) { return next.time < visit.start; });
      check(OTF2_EvtWriter_Enter(writer_, nullptr, visit.start, visit.region));
      if (visit.collective != 0)
        check(OTF2_EvtWriter_MpiCollectiveBegin(writer_, nullptr, visit.start));
      push(visit);
    }
    while (!open_.empty()) leave();
    transfer_while([](const Transfer&) { return true; });
  }

 private:
  struct Open {
    const Visit* visit;
    std::size_t soonest;  ///< The place of the first to end, of this one and those around it.
  };

  void check(OTF2_ErrorCode code) const { import::otf2::require(code, path_); }
  [[nodiscard]] const Visit& soonest() const { return *open_[open_.back().soonest].visit; }

  void push(const Visit& visit) {
    const bool is_soonest = open_.empty() || visit.end <= soonest().end;
    open_.push_back({&visit, is_soonest ? open_.size() : open_.back().soonest});
  }

  void leave() {
    const std::size_t place = open_.back().soonest;
    const Visit& visit = soonest();
    transfer_while([&](const Transfer& next) {
      return std::pair(next.time, next.sequence) < std::pair(visit.end, visit.sequence);
    });
    const std::vector<Open> inner(open_.begin() + static_cast<std::ptrdiff_t>(place) + 1,
                                  open_.end());
    for (std::size_t i = inner.size(); i-- > 0;) {
      check(OTF2_EvtWriter_Leave(writer_, nullptr, visit.end, inner[i].visit->region));
    }
    if (visit.collective != 0) {
      const Collective& part = records_.collectives[visit.collective - 1];
      check(OTF2_EvtWriter_MpiCollectiveEnd(writer_, nullptr, visit.end, part.operation,
                                            part.communicator, part.root, part.sent,
                                            part.received));
    }
    check(OTF2_EvtWriter_Leave(writer_, nullptr, visit.end, visit.region));
    open_.resize(place);
    for (const Open& again : inner) {
      check(OTF2_EvtWriter_Enter(writer_, nullptr, visit.end, again.visit->region));
      push(*again.visit);
    }
  }

  void transfer_while(auto due) {
    for (; transferred_ < records_.transfers.size() && due(records_.transfers[transferred_]);
         ++transferred_) {
      const Transfer& next = records_.transfers[transferred_];
      if (next.is_send) {
        check(OTF2_EvtWriter_MpiSend(writer_, nullptr, next.time, next.peer, next.communicator,
                                     next.tag, next.size));
      } else {
        receive(next);
      }
    }
  }

  /// A trace keeps the order in which receives were posted but not the times, so a request is
  /// written only when a later one overtakes it.
  void receive(const Transfer& next) {
    if (next.posted != 0 && posted_ > 0 && next.posted <= postings_[posted_ - 1]) {
      return check(OTF2_EvtWriter_MpiIrecv(writer_, nullptr, next.time, next.peer,
                                           next.communicator, next.tag, next.size, next.posted));
    }
    for (; posted_ < postings_.size() && postings_[posted_] < next.posted; ++posted_) {
      check(OTF2_EvtWriter_MpiIrecvRequest(writer_, nullptr, next.time, postings_[posted_]));
    }
    posted_ += next.posted != 0 ? 1 : 0;
    check(OTF2_EvtWriter_MpiRecv(writer_, nullptr, next.time, next.peer, next.communicator,
                                 next.tag, next.size));
  }

  Records records_;
  OTF2_EvtWriter* writer_;
  std::string_view path_;
  std::vector<Open> open_;
  std::size_t transferred_ = 0;
  std::vector<std::uint64_t> postings_;
  std::size_t posted_ = 0;
};

}  // namespace

void write_records(Records records, OTF2_EvtWriter* writer, std::string_view path) {
  RecordWriter(std::move(records), writer, path).write();
}

}  // namespace telltale::exports::otf2
