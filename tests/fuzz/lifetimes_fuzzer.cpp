// Any bytes as heap events over a few addresses, sensible or not. Unless there is a doubt, Merlin
// must agree with brute force.

#include "analysis/lifetimes/brute_force.hpp"
#include "analysis/lifetimes/heap_trace.hpp"
#include "analysis/lifetimes/report.hpp"
#include "analysis/lifetimes/why.hpp"
#include "fuzz/read_through.hpp"

namespace {

void write_event(telltale::lifetimes::testing::HeapTrace& out, unsigned choice, unsigned operands) {
  const unsigned one = operands % 8;
  const unsigned other = operands / 8 % 8;
  const unsigned slot = operands / 64;
  switch (choice % 24) {
    case 0:
      return out.emit(telltale_heap_permanent_type, {one, other, 0, 0, 1 + slot % 2});
    case 1:
      return out.free(one);
    case 2:
      return out.emit(telltale_heap_reclaim_type, {one, other});
    case 3:
      return out.move(one, other);
    case 4:
      return out.emit(telltale_heap_death_type, {one, static_cast<int>(other) - 2});
    case 5:
      return out.emit(telltale_heap_store_static_type, {slot, one});
    case 6:
      return out.emit(telltale_heap_store_weak_type, {one, slot, other});
    case 7:
      return out.emit(telltale_heap_copy_type, {one, slot % 2, other, slot / 2, choice / 64});
    case 8:
      return out.emit(slot < 2 ? telltale_heap_atomic_begin_type : telltale_heap_atomic_end_type);
    case 9:
      return out.scan({one, other});
    case 10:
      out.enter(slot);
      return out.emit(telltale_heap_ticket_type, {one});
    case 11:
      return out.emit(telltale_heap_use_type, {one});
    case 12:
    case 13:
      return out.emit(telltale_heap_store_element_type, {one, slot, other});
    case 14:
    case 15:
      return out.store(one, slot, other);
    case 16:
    case 17:
      return out.add(one);
    case 18:
    case 19:
    case 20:
      return out.remove(one);
    default:
      return out.alloc(one, other);
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace telltale;
  using namespace lifetimes;
  static const test::ScratchFile file("heap.tell");
  if (size < 3) return 0;
  testing::HeapTrace out(file.path());
  for (std::size_t i = 1; i + 1 < size; i += 2) write_event(out, data[i], data[i + 1]);
  const trace::Reader reader(out.close());
  const Survey survey = survey_heaps(reader).at(0);
  Tuning tuning = data[0] % 4 == 0 ? Tuning{} : testing::lazy(data[0] / 4 % 8);
  if (data[0] >= 224) tuning.dead_kept = 1;

  const Report report = make_report(reader, survey, {.tuning = tuning});
  test::require(report.all.allocated.objects + report.immortal.objects + report.boot.objects ==
                    survey.objects(),
                "each object is finished once");
  test::require(report.peak.live <= survey.allocated, "no more is live than was allocated");
  explain(reader, survey, 1 + data[0] % 3);
  if (!survey.has_graph()) return 0;
  const Verification verification = verify(reader, survey, tuning);
  // A store into what only a weak reference holds is a fault that a later revival hides.
  const bool may_hide_faults = survey.basis == Basis::exact && survey.count<op::StoreWeak>() != 0;
  if (!may_hide_faults && report.doubts.empty() && verification.findings.faulty_objects == 0) {
    test::require(verification.different == 0, "Merlin agrees with brute force");
  }
  return 0;
}
