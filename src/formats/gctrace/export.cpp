// MMTk's GCTrace. Its ids count words allocated, and its deaths are on the same scale, so the
// events are replayed with their sizes rounded up to words and the shadow heap's clock gives both.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <unordered_map>

#include "analysis/lifetimes/report.hpp"
#include "base/output_file.hpp"
#include "formats/common/export.hpp"

namespace telltale::exports {
namespace {

using lifetimes::Birth;
using lifetimes::HeapEvent;
namespace op = lifetimes::op;

enum class GcTracePart : std::uint8_t { allocs, updates, boot, deaths, others };
constexpr std::array<std::string_view, 5> gctrace_parts{"allocs", "updates", "boot", "deaths",
                                                        "others"};

class GcTraceWriter final : public lifetimes::Observer {
 public:
  GcTraceWriter(const lifetimes::Survey& survey, const Options& options, OutputFile& file)
      : survey_(survey), word_(survey.word_size), file_(file), heap_(survey, *this) {
    for (std::size_t i = 0; i < gctrace_parts.size(); ++i) {
      omitted_[i] = std::ranges::count(options.omit, gctrace_parts[i]) != 0;
    }
  }

  /// Boot objects take the lowest ids and come first, in descending order.
  void write_boot_objects(const trace::Reader& reader) {
    if (survey_.count<op::Permanent>() == 0) return;
    std::vector<std::pair<std::uint64_t, std::uint64_t>> objects;
    std::uint64_t serial = 0;
    survey_.read(reader).each([&](const HeapEvent& event) {
      serial += event.is<op::Alloc, op::Permanent>() ? 1 : 0;
      const auto* birth = event.as<op::Permanent>();
      if (birth == nullptr || birth->space != TELLTALE_HEAP_BOOT) return;
      boot_ids_[serial] = first_id_;
      objects.emplace_back(first_id_, in_words(birth->size));
      first_id_ += in_words(birth->size) / word_;
    });
    for (auto object = objects.rbegin(); object != objects.rend(); ++object) {
      record(GcTracePart::boot, "B", {object->first, object->second});
    }
  }

  void write(HeapEvent event) {
    if (auto* alloc = std::get_if<op::Alloc>(&event.operation)) alloc->size = in_words(alloc->size);
    if (auto* birth = std::get_if<op::Permanent>(&event.operation)) {
      birth->size = in_words(birth->size);
    }
    event.pass_to(*this);
    heap_.apply(event);
  }

  lifetimes::Findings finish() { return heap_.finish(); }

  void died(const Birth& birth, const lifetimes::Moment& moment) override {
    const std::uint64_t id = id_of(birth);
    record(GcTracePart::deaths, "D", {id, id + (moment.bytes - birth.bytes) / word_});
    elements_.erase(id);
  }

  void on(const op::Alloc& alloc) { write_allocation("A", "a", alloc.size); }
  void on(const op::Permanent& birth) {
    if (birth.space != TELLTALE_HEAP_BOOT) write_allocation("I", "i", birth.size);
  }
  void on(const op::Store& store) {
    record(GcTracePart::updates, "U", {id_at(store.object), store.slot, id_at(store.target)});
  }
  void on(const op::StoreWeak& store) {
    if (store.object != 0) record(GcTracePart::updates, "U", {id_at(store.object), store.slot, 0});
  }
  void on(const op::StoreElement& store) {
    write_element(id_at(store.object), store.element, id_at(store.target));
  }
  void on(const op::Copy& copy) { write_copy(copy); }
  void on(const op::StoreClass& store) {
    record(GcTracePart::updates, "T", {id_at(store.object), id_at(store.target)});
  }
  void on(const op::StoreStatic& store) {
    record(GcTracePart::updates, "S", {store.slot, id_at(store.target)});
  }
  void on(const op::CollectionBegin& /*begin*/) { record(GcTracePart::others, "GCB", {}); }
  void on(const op::CollectionEnd& /*end*/) { record(GcTracePart::others, "GCE", {}); }
  /// The format has no record for the rest.
  void on(const auto& /*other*/) {}

 private:
  void write_allocation(const char* exact_tag, const char* inexact_tag, std::uint64_t size) {
    record(GcTracePart::allocs, heap_.at_checkpoint() ? exact_tag : inexact_tag,
           {first_id_ + heap_.now().bytes / word_, size, 0, 0});
  }

  void write_element(std::uint64_t array, std::uint64_t element, std::uint64_t target) {
    record(GcTracePart::updates, "U", {array, element * word_, target});
    if (survey_.count<op::Copy>() == 0) return;
    if (target != 0) {
      elements_[array][element] = target;
    } else {
      elements_[array].erase(element);
    }
  }

  void write_copy(const op::Copy& copy) {
    const lifetimes::Handle handle = heap_.find(copy.object);
    if (handle == 0) return;
    const Elements& source = elements_[id_at(copy.source)];
    const Elements copied(source.lower_bound(copy.source_element),
                          source.lower_bound(std::uint64_t{copy.source_element} + copy.count));
    // No array has more elements than bytes.
    const Birth& array = heap_.birth(handle);
    for (std::uint64_t i = 0; i < std::min<std::uint64_t>(copy.count, array.size); ++i) {
      const auto found = copied.find(copy.source_element + i);
      write_element(id_of(array), copy.element + i, found == copied.end() ? 0 : found->second);
    }
  }

  [[nodiscard]] std::uint64_t in_words(std::uint64_t size) const {
    return std::max(word_, (size + word_ - 1) / word_ * word_);
  }

  [[nodiscard]] std::uint64_t id_of(const Birth& birth) const {
    return birth.space == lifetimes::Space::boot ? boot_ids_.at(birth.serial)
                                                 : first_id_ + birth.bytes / word_;
  }

  /// Objects with no allocation count down from the top, out of the way of the others.
  std::uint64_t id_at(std::uint64_t address) {
    if (address == 0) return 0;
    if (const lifetimes::Handle handle = heap_.find(address)) return id_of(heap_.birth(handle));
    return strangers_.try_emplace(address, ~std::uint64_t{0} - strangers_.size()).first->second;
  }

  void record(GcTracePart part, std::string_view tag, std::initializer_list<std::uint64_t> fields) {
    if (omitted_[static_cast<std::size_t>(part)]) return;
    std::array<char, 96> line{};
    char* out = std::ranges::copy(tag, line.data()).out;
    for (const std::uint64_t field : fields) {
      out = std::ranges::copy(std::string_view(" 0x"), out).out;
      for (std::uint64_t digit = 2 * word_; digit-- != 0;) {
        *out++ = "0123456789abcdef"[field >> (4 * digit) & 15];
      }
    }
    *out++ = '\n';
    file_.write({line.data(), out});
  }

  using Elements = std::map<std::uint64_t, std::uint64_t>;

  const lifetimes::Survey& survey_;
  std::uint64_t word_;
  OutputFile& file_;
  std::array<bool, gctrace_parts.size()> omitted_{};
  lifetimes::ShadowHeap heap_;
  std::uint64_t first_id_ = 4;                                 ///< After the boot objects.
  std::unordered_map<std::uint64_t, std::uint64_t> boot_ids_;  ///< By serial.
  std::unordered_map<std::uint64_t, std::uint64_t> strangers_;
  std::unordered_map<std::uint64_t, Elements> elements_;  ///< By array; only to spell out copies.
};

void write_gctrace(const trace::Reader& reader, const std::string& path, const Options& options) {
  const lifetimes::Survey survey = lifetimes::choose_heap(reader, options.process, options.warn);
  OutputFile file(path);
  GcTraceWriter writer(survey, options, file);
  writer.write_boot_objects(reader);
  lifetimes::HeapEvents events = survey.read(reader);
  for (auto some = events.next(); !some.empty(); some = events.next()) {
    for (const HeapEvent& event : some) writer.write(event);
    options.progress(events.progress());
  }
  const lifetimes::Findings findings = writer.finish();
  file.close();
  for (const std::string& doubt : doubts_about(survey, findings)) {
    options.warn(fmt::format("the deaths may be wrong: {}", doubt));
  }
}

}  // namespace

extern const Format gctrace_format{.name = "gctrace",
                                   .description = "MMTk's GCTrace: allocations, stores and deaths",
                                   .write = write_gctrace,
                                   .omittable = gctrace_parts,
                                   .one_process = true};

}  // namespace telltale::exports
