// How fast traces of several shapes are opened and read, and in how much memory.
//
//   reader_bench [MILLIONS OF EVENTS [SHAPE]]
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <numeric>

#include "reader/shapes.hpp"
#include "recorder/measure.hpp"
#include "telltale/reader.hpp"

namespace telltale::bench {
namespace {

constexpr std::array<Shape, 5> shapes{{
    {.name = "workload", .description = "the workload, one stream", .divisor = 1},
    {.name = "threads",
     .description = "4 streams that take turns, a quarter of the events spans",
     .divisor = 4,
     .streams = 4,
     .span_every = 4},
    {.name = "long-spans",
     .description = "every block ends a span as old as the process",
     .divisor = 2,
     .long_spans = true},
    {.name = "processes",
     .description = "10,000 processes that take turns",
     .divisor = 20,
     .processes = 10'000},
    {.name = "shuffled", .description = "random times", .divisor = 40, .shuffled = true},
}};

/// The sum of all fields.
std::uint64_t read_batches(const trace::Reader& reader) {
  std::uint64_t sum = 0;
  auto batches = reader.batches();
  while (const trace::Batch* batch = batches.next()) {
    for (const trace::Column& column : batch->columns) {
      sum += std::reduce(column.values.begin(), column.values.end());
    }
  }
  return sum;
}

std::uint64_t read_events(const trace::Reader& reader, trace::Order order) {
  std::uint64_t sum = 0;
  trace::Time last = INT64_MIN;
  auto events = reader.events({}, order);
  while (const trace::Event* event = events.next()) {
    if (order == trace::Order::time && event->time() < last) throw trace::Error("out of order");
    last = event->time();
    sum += event->unsigned_at(0) + event->unsigned_at(1) + event->unsigned_at(2);
  }
  return sum;
}

void measure(const Shape& shape, std::uint64_t events, const std::string& path) {
  const std::uint64_t sum = ShapeWriter(shape, path).write(events / shape.divisor);
  std::optional<trace::Reader> reader;
  const double opening = seconds_in(CLOCK_PROCESS_CPUTIME_ID, [&] { reader.emplace(path); });
  const double millions = static_cast<double>(reader.value().totals().events) / 1e6;
  const auto rate_of = [&](auto&& read) {
    const auto check = [&] {
      if (read(reader.value()) != sum) throw trace::Error("wrong values");
    };
    return millions / median_of(5, [&] { return seconds_in(CLOCK_PROCESS_CPUTIME_ID, check); });
  };
  const auto show_for_workload = [&](const char* what, double value, const char* unit, Bound bound,
                                     double target) {
    &shape == shapes.data() ? show(what, value, unit, bound, target) : show(what, value, unit);
  };
  std::printf("%s: %.0f million events\n", shape.description, millions);
  show_for_workload("open and count", opening, "CPU-s", Bound::at_most, 0.1);
  show_for_workload("batches, all fields and times", rate_of(read_batches), "M/CPU-s",
                    Bound::at_least, 200);
  show("events, merged",
       rate_of([](const auto& from) { return read_events(from, trace::Order::merged); }),
       "M/CPU-s");
  const double in_order =
      rate_of([](const auto& from) { return read_events(from, trace::Order::time); });
  shape.processes > 1 ? show_rate("events, in time order", in_order, 15)
                      : show("events, in time order", in_order, "M/CPU-s");
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  show("peak memory", static_cast<double>(usage.ru_maxrss) / 1024, "MB", Bound::at_most, 256);
}

/// In a process of its own, so that the peak memory is this shape's.
bool measure_apart(const Shape& shape, std::uint64_t events) {
  const std::string path = "reader-bench-" + std::to_string(getpid()) + ".tell";
  const pid_t child = fork();
  if (child == 0) {
    try {
      measure(shape, events, path);
    } catch (const std::exception& error) {
      std::fprintf(stderr, "%s: %s\n", shape.name, error.what());
      _exit(1);
    }
    _exit(std::fflush(stdout));
  }
  int status = -1;
  waitpid(child, &status, 0);
  unlink(path.c_str());
  return status == 0;
}

}  // namespace
}  // namespace telltale::bench

int main(int argc, char** argv) {
  const std::uint64_t millions = argc > 1 ? std::strtoull(argv[1], nullptr, 10) : 200;
  bool sound = true;
  for (const telltale::bench::Shape& shape : telltale::bench::shapes) {
    if (argc > 2 && std::string_view(argv[2]) != shape.name) continue;
    sound = telltale::bench::measure_apart(shape, millions * 1'000'000) && sound;
  }
  return sound ? 0 : 1;
}
