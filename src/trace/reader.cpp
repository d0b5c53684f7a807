#include "trace/load/load.hpp"
#include "trace/load/rings.hpp"
#include "trace/load/settle.hpp"

namespace telltale::trace {

Reader::Reader(const std::vector<Input>& inputs) : state_(std::make_unique<State>()) {
  load(*state_, inputs, false);
  settle_all(*state_);
}

Reader::Reader(std::unique_ptr<State> state) : state_(std::move(state)) {}
Reader::Reader(Reader&&) noexcept = default;
Reader& Reader::operator=(Reader&&) noexcept = default;
Reader::~Reader() = default;

const std::vector<Process>& Reader::processes() const { return state_->processes; }
const std::vector<Stream>& Reader::streams() const { return state_->streams; }
const std::vector<EventType>& Reader::types() const { return state_->names.types(); }
const Totals& Reader::totals() const { return state_->totals; }
const std::vector<Gap>& Reader::gaps() const { return state_->gaps; }

std::vector<TypeId> Reader::find_types(std::string_view name) const {
  std::vector<TypeId> found;
  for (TypeId type = 0; type < types().size(); ++type) {
    if (types()[type].name == name) found.push_back(type);
  }
  return found;
}

std::vector<std::string> Reader::warnings() const {
  std::vector<std::string> lines;
  for (Warnings::Warning& warning : state_->warnings.all())
    lines.push_back(std::move(warning.line));
  return lines;
}

std::optional<std::string_view> Reader::symbol(ProcessId process, std::uint64_t id) const {
  const std::string_view* text = state_->recordings.at(process)->catalogue.symbols.find(id);
  return text != nullptr ? std::optional(*text) : std::nullopt;
}

const Stack* Reader::stack(ProcessId process, std::uint64_t id) const {
  const Stack* const* found = state_->recordings.at(process)->catalogue.stacks.find(id);
  return found != nullptr ? *found : nullptr;
}

bool Reader::has_labels(ProcessId process) const {
  return state_->recordings.at(process)->has_labels;
}

std::optional<std::string_view> Reader::label(ProcessId process, std::uint64_t address,
                                              Time time) const {
  if (!has_labels(process)) return std::nullopt;
  return symbol(process, state_->labels_of(*state_->recordings[process]).symbol(address, time, {}));
}

std::optional<std::string_view> Reader::label(const Event& event, std::uint64_t address) const {
  const Batch& batch = *event.batch;
  if (!has_labels(batch.process)) return std::nullopt;
  // A span has its place where it ended and its time where it began, so only the time counts.
  Labels::Witness witness;
  if (!batch.sequences.empty() && batch.durations.empty()) {
    witness = {state_->own_stream_ids[batch.stream], event.sequence(), !batch.given};
  }
  const Labels& labels = state_->labels_of(*state_->recordings[batch.process]);
  return symbol(batch.process, labels.symbol(address, event.time(), witness));
}

bool looks_like_trace(std::string_view first_bytes) {
  const format::Bytes bytes = format::as_bytes(first_bytes);
  return starts_like_trace(bytes) || starts_like_ring(bytes);
}

std::vector<Fault> check(const std::string& path) {
  if (is_folder(path)) throw Error(path + ": is a folder, not a trace");
  auto loaded = std::make_unique<Reader::State>();
  Reader::State& state = *loaded;
  state.warnings.keep_faults();
  load(state, {{path}}, true);
  settle_all(state);
  const Reader reader(std::move(loaded));
  for (BatchCursor batches = reader.batches(); batches.next() != nullptr;) {
  }
  for (const auto& recording : state.recordings) state.labels_of(*recording);

  std::vector<Fault> faults = state.warnings.faults();
  // What is missing or unsound with no damaged byte to blame is put at the file's end.
  if (faults.empty()) {
    for (const Warnings::Warning& warning : state.warnings.all()) {
      if (warning.sort == Warnings::Sort::remark) continue;
      const std::size_t prefix = warning.line.starts_with(path + ": ") ? path.size() + 2 : 0;
      faults.push_back({state.totals.bytes, warning.line.substr(prefix)});
    }
  }
  return faults;
}

}  // namespace telltale::trace
