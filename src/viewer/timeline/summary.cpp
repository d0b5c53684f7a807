#include "viewer/timeline/summary.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <bit>
#include <cstdlib>
#include <system_error>

#include "guest/format/bytes.hpp"

namespace telltale::view {
namespace {

[[noreturn]] void fail_summaries(const std::string& what) {
  throw std::system_error(errno, std::generic_category(), "cannot " + what);
}

// Times and levels are stored as differences, which are short.
void pack_lane(format::ByteWriter& out, LaneSort sort, const std::vector<Mark>& marks) {
  const auto level = [&](float value, float like) {
    out.number(std::bit_cast<std::uint32_t>(value) ^ std::bit_cast<std::uint32_t>(like));
  };
  out.number(marks.size());
  for (Mark before; const Mark& mark : marks) {
    out.number(static_cast<std::uint64_t>(mark.time) - static_cast<std::uint64_t>(before.time));
    out.number(mark.count);
    if (sort == LaneSort::levels) {
      level(mark.last, before.last);
      level(mark.low, mark.last);
      level(mark.high, mark.last);
    } else {
      out.number(mark.name);
      if (sort == LaneSort::spans) out.number(mark.weight);
    }
    before = mark;
  }
}

void unpack_mark(format::ByteReader& in, LaneSort sort, Mark& mark) {
  const auto level = [&](float like) {
    return std::bit_cast<float>(static_cast<std::uint32_t>(in.number()) ^
                                std::bit_cast<std::uint32_t>(like));
  };
  mark.time = static_cast<Time>(static_cast<std::uint64_t>(mark.time) + in.number());
  mark.count = in.number();
  if (sort == LaneSort::levels) {
    mark.last = level(mark.last);
    mark.low = level(mark.last);
    mark.high = level(mark.last);
  } else {
    mark.name = static_cast<std::uint32_t>(in.number());
    if (sort == LaneSort::spans) mark.weight = static_cast<std::int64_t>(in.number());
  }
}

}  // namespace

SummaryStore::SummaryStore(const std::string& folder, std::size_t budget) : budget_(budget) {
  std::string path = folder + "/summaries-XXXXXX";
  file_ = mkostemp(path.data(), O_CLOEXEC);
  if (file_ < 0) fail_summaries("make a file in " + folder);
  unlink(path.c_str());
}

SummaryStore::~SummaryStore() { close(file_); }

Summary::Summary(SummaryStore& store, RowSort row, const std::vector<Lane>& lanes, bool provisional)
    : store_(store), row_(row), provisional_(provisional) {
  constexpr std::size_t largest_mark = 5 * format::max_number_size;
  std::size_t marks = 0;
  for (const Lane& lane : lanes) marks += 1 + lane.marks.size();
  std::vector<std::uint8_t> buffer(marks * largest_mark);
  format::ByteWriter out(buffer);
  extents_.reserve(lanes.size());
  for (const Lane& lane : lanes) {
    extents_.push_back({lane.number, std::ranges::min(lane.marks, {}, &Mark::low).low,
                        std::ranges::max(lane.marks, {}, &Mark::high).high});
    pack_lane(out, sort_of(row, lane.number), lane.marks);
  }
  size_ = out.size();
  packed_.assign(out.written().begin(), out.written().end());
  if (store_.held_ + size_ > store_.budget_) {
    spill();
  } else {
    store_.held_ += size_;
  }
}

void Summary::spill() {
  offset_ = store_.spilled_.fetch_add(size_);
  errno = ENOSPC;  // What a short write means.
  if (pwrite(store_.file_, packed_.data(), size_, static_cast<off_t>(offset_)) !=
      static_cast<ssize_t>(size_)) {
    fail_summaries("store the timeline's summaries (set TMPDIR)");
  }
  packed_ = std::vector<std::uint8_t>();
}

Summary::~Summary() {
  store_.held_ -= packed_.size();
  if (packed_.size() == size_) return;
  fallocate(store_.file_, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(offset_),
            static_cast<off_t>(size_));
}

void Summary::paint(Grid& grid, Namer& namer) const {
  std::vector<std::uint8_t> fetched(size_ - packed_.size());
  if (!fetched.empty() && pread(store_.file_, fetched.data(), size_, static_cast<off_t>(offset_)) !=
                              static_cast<ssize_t>(size_)) {
    fail_summaries("read the timeline's summaries");
  }
  format::ByteReader in(fetched.empty() ? packed_ : fetched);
  Window wanted = grid.window();
  if (row_ == RowSort::counters) wanted.from = trace::earliest_time;
  for (const Extent& extent : extents_) {
    const LaneSort sort = sort_of(row_, extent.lane);
    Mark mark;
    for (std::uint64_t left = in.number(); left != 0; --left) {
      unpack_mark(in, sort, mark);
      if (!wanted.holds(mark.time)) continue;
      if (sort == LaneSort::instants) mark.weight = namer.weight(mark.name);
      grid.add(extent.lane, mark);
    }
  }
}

}  // namespace telltale::view
