#include "inputs.hpp"

#include <fmt/format.h>

#include <fstream>
#include <iterator>
#include <random>
#include <vector>

#include "formats/charm/tracecore_maker.hpp"
#include "formats/mps/mps_maker.hpp"
#include "formats/tuningfork/feed_maker.hpp"

namespace telltale::bench {
namespace {

class Dice {
 public:
  std::uint32_t below(std::uint64_t limit) { return random_() % limit; }

 private:
  std::mt19937_64 random_{42};
};

/// Segments are mapped and filled, then scanned, fixed and reclaimed.
class SimulatedMps {
 public:
  std::string run() {
    log_.init(ticks_);
    add("ArenaCreateVM", {arena});
    for (int cycle = 0; cycle < 20; ++cycle) {
      std::vector<std::uint64_t> segments(200 + dice_.below(400));
      for (std::uint64_t& base : segments) base = allocate_segment();
      collect(segments);
    }
    add("ArenaDestroy", {arena});
    return sync().binary();
  }

 private:
  static constexpr std::uint64_t arena = 0x7f5be9491000;
  static constexpr std::uint64_t pool = 0x7f5be7232470;
  static constexpr std::uint64_t buffer = 0x7f5be7232900;
  static constexpr std::uint64_t trace = arena + 0xb50;
  static constexpr std::uint64_t heap = 0x7f5be7300000;
  static constexpr std::uint64_t segment_size = 8192;

  static std::uint64_t descriptor(std::uint64_t base) { return pool + (base - heap) / 64; }

  test::MpsMaker& sync() {
    ticks_ += 30'000;
    return log_.sync(ticks_, ticks_ / 2600);
  }

  // Most gaps are a few hundred ticks; one in ten is a system call or the client's own work.
  void add(std::string_view event, test::MpsMaker::Numbers values) {
    ticks_ += 26 + dice_.below(dice_.below(10) == 0 ? 40'000 : 1'500);
    log_.add(ticks_, event, values);
    if (++events_ % 100 == 0) sync();
  }

  std::uint64_t allocate_segment() {
    const std::uint64_t base = top_ += segment_size * (1 + dice_.below(8) / 7);
    add("VMMap", {arena, base, base + segment_size});
    add("ArenaAlloc", {arena, descriptor(base) + 0x100000, base, segment_size, pool});
    add("PoolAlloc", {arena + 0xb8, descriptor(base), 128});
    add("SegAlloc", {arena, descriptor(base), base, segment_size, pool});
    add("SegSetSummary", {arena, descriptor(base), segment_size, 0, UINT64_MAX});
    add("BufferFill", {buffer, 8U * (2 + dice_.below(6)), base, segment_size});
    add("BufferEmpty", {buffer, 8U * dice_.below(4)});
    return base;
  }

  void collect(const std::vector<std::uint64_t>& segments) {
    add("ArenaPollBegin", {arena});
    add("TraceCreate", {trace, arena, 0});
    add("TraceStart", {arena, trace, 0, 0, segments.size() * segment_size});
    add("TraceFlipBegin", {trace, arena});
    add("TraceFlipEnd", {trace, arena});
    for (std::size_t i = 0; i < 3 * segments.size(); ++i) {
      const std::uint64_t base = segments[dice_.below(segments.size())];
      add("TraceFix", {0x7ffc2205c470, top_ + 16 * i, base + 8 * dice_.below(1024), 1});
      add("TraceFixSeg", {descriptor(base)});
    }
    add("TraceReclaim", {trace, arena});
    for (const std::uint64_t base : segments) {
      add("SegReclaim", {descriptor(base), pool, arena, trace});
      add("SegSetGrey", {arena, descriptor(base), 0});
      add("PoolFree", {arena + 0xb8, descriptor(base), 128});
      add("ArenaFree", {arena, base, segment_size, pool});
      add("SegFree", {arena, descriptor(base)});
    }
    add("TraceDestroy", {arena, trace});
    add("ArenaPollEnd", {arena, 1});
  }

  test::MpsMaker log_;
  Dice dice_;
  std::uint64_t ticks_ = 2'737'658'409'666;
  std::uint64_t events_ = 0;
  std::uint64_t top_ = heap;
};

/// One turn of a Charm++ scheduler: idle, unpack, run an entry method that packs and sends.
struct Turn {
  std::int64_t entry;
  std::int64_t serial;
  std::int64_t source;
  std::int64_t bytes;
};

constexpr int processor_count = 16;

Turn next_turn(Dice& dice, std::int64_t count) {
  return {150 + dice.below(20), count + dice.below(50), dice.below(processor_count),
          80 + 16 * dice.below(64)};
}

void write_out(std::ofstream& file, std::string_view bytes, Made& made) {
  if (!file.write(bytes.data(), std::ssize(bytes)).flush()) throw std::runtime_error("disk full");
  made.bytes += bytes.size();
}

}  // namespace

std::string simulated_mps_log() { return SimulatedMps().run(); }

Made repeat_mps_log(const test::TempFolder& folder, std::string log, std::uint64_t bytes,
                    bool as_text) {
  using import::mps::Record;
  const import::mps::Table& table = import::mps::tables()[0];
  std::vector<char*> records;
  for (char* at = log.data(); at < log.data() + log.size(); at += Record{.bytes = at}.size()) {
    records.push_back(at);
  }
  const std::uint64_t period =
      Record{.bytes = records.back()}.ticks() - Record{.bytes = records.front()}.ticks() + 100'000;
  Made made{folder / "mpsio.log"};
  std::ofstream file(made.path, std::ios::binary);
  while (made.bytes < bytes) {
    write_out(file, as_text ? test::MpsMaker::text_of(log, table) : log, made);
    made.records += records.size();
    for (char* at : records) {
      format::store(at + import::mps::ticks_offset, Record{.bytes = at}.ticks() + period);
    }
  }
  return made;
}

Made make_projections(const test::TempFolder& folder, std::uint64_t bytes) {
  std::string sts = fmt::format("PROJECTIONS_ID\nVERSION 11.0\nPROCESSORS {}\nCHARE 0 \"Cell\" 2\n",
                                processor_count);
  for (int id = 150; id < 170; ++id) sts += fmt::format("ENTRY CHARE {0} \"step{0}()\" 0 0\n", id);
  Made made{folder.write("run.sts", sts + "END\n")};
  Dice dice;
  for (int pe = 0; pe < processor_count; ++pe) {
    std::string log = "PROJECTIONS-RECORD\n6 1000000\n";
    const auto out = std::back_inserter(log);
    std::int64_t time = 1'000'000;
    const auto later = [&](int most) { return time += dice.below(most); };
    for (std::int64_t count = 0; log.size() < bytes / processor_count; ++count) {
      const auto [entry, serial, source, size] = next_turn(dice, count);
      for (const int type : {14, 15, 18, 19}) fmt::format_to(out, "{} {} {}\n", type, later(9), pe);
      fmt::format_to(out, "2 21 {} {} {} {} {} 0 {} {} 0\n", entry, later(3), serial, source, size,
                     serial % 64, pe);
      fmt::format_to(out, "1 21 {} {} {} {} {} 0\n", entry, later(200), count, pe, size);
      for (const int type : {16, 17}) fmt::format_to(out, "{} {} {}\n", type, later(3), pe);
      fmt::format_to(out, "3 0 {} {} {} {} 0 0\n", entry, later(20), serial, source);
      made.records += 9;
    }
    std::ofstream file(folder / fmt::format("run.{}.log", pe));
    write_out(file, log + fmt::format("7 {}\n", time), made);
    made.records += 2;
  }
  return made;
}

Made make_tracecore(const test::TempFolder& folder, std::uint64_t bytes) {
  const std::vector<std::string> languages{"converse", "charm", "machine"};
  Made made{folder.write("run.ptc", fmt::format("{}\n3 3 1 converse 2 charm 3 machine \n1 0 0 \n"
                                                "2 0 0 \n3 0 0 \n",
                                                processor_count))};
  constexpr std::uint64_t bytes_per_turn = 400;
  Dice dice;
  for (int pe = 0; pe < processor_count; ++pe) {
    test::TraceCoreMaker logs(pe, languages);
    std::int64_t time = 0;
    const auto later = [&](int most) { return time += dice.below(most); };
    for (std::int64_t count = 0; count * bytes_per_turn < bytes / processor_count; ++count) {
      const auto [entry, serial, source, size] = next_turn(dice, count);
      logs.add(3, 6, later(3), {pe}).add(3, 7, later(30), {pe}).add(1, 4, later(3), {12, pe});
      logs.add(2, 2, later(3), {4, entry, serial, source, size});
      logs.add(2, 1, later(200), {4, entry, count, pe, size});
      logs.add(2, 16, later(3), {pe})
          .add(2, 17, later(3), {pe})
          .add(1, 0, later(3), {source, size});
      logs.add(2, 3, later(20), {0, entry, serial, source}).add(1, 5, later(3), {12, pe});
      made.records += 10;
    }
    for (std::size_t i = 0; i < languages.size(); ++i) {
      std::ofstream file(folder / fmt::format("run.{}.{}.log", pe, languages[i]));
      write_out(file, logs.finish()[i], made);
    }
  }
  return made;
}

Made make_feed(const test::TempFolder& folder, std::uint64_t bytes) {
  using namespace test::feed;
  Made made{folder / "run.trace"};
  std::ofstream file(made.path, std::ios::binary);
  write_out(file,
            header() + type(0, "Sample", {2, 1, 1, 0}, {"method", "level", "bytes", "weight"}) +
                type(1, "Note", {0, 0, 0, 1}, {"text"}),
            made);
  constexpr int feedlets = 8;
  Dice dice;
  std::int64_t time = 0;
  for (int count = 0; made.bytes < bytes; ++count) {
    std::string body;
    for (; body.size() < 16'000; ++made.records) {
      time += dice.below(20'000);
      body += dice.below(8) == 0
                  ? event(time, 1, str(fmt::format("object {}", dice.below(1000))))
                  : event(time, 0,
                          i32(dice.below(5000)) + i32(dice.below(3)) + i64(dice.below(1 << 20)) +
                              f64(static_cast<double>(dice.below(1000)) / 8));
    }
    write_out(file, events(count % feedlets, count / feedlets, body), made);
  }
  return made;
}

}  // namespace telltale::bench
