#include "trace/load/load.hpp"
#include "trace/load/rings.hpp"
#include "trace/load/settle.hpp"

namespace telltale::trace {
namespace {

template <class Value>
const Value* look_up(const Makeup& makeup, IdTable<Value> Catalogue::*table, std::uint64_t id) {
  const Value* found = (makeup.main->catalogue.*table).find(id);
  if (found != nullptr || makeup.watcher == nullptr) return found;
  return (makeup.watcher->catalogue.*table).find(id);
}

}  // namespace

Reader::Reader(const std::vector<Input>& inputs, const ReaderOptions& options)
    : store_(std::make_unique<Store>()) {
  store_->options = options;
  load(*store_, inputs);
  settle_all(*store_);
}

Reader::Reader(std::unique_ptr<Store> store) : store_(std::move(store)) {}
Reader::Reader(Reader&&) noexcept = default;
Reader& Reader::operator=(Reader&&) noexcept = default;
Reader::~Reader() = default;

Reader Reader::only(RunId run) const {
  auto alone = std::make_unique<Store>();
  alone->options = store_->options;
  alone->options.one_run = true;
  for (const auto& recording : store_->recordings) {
    if (recording->run == run) alone->only.insert(recording->id);
  }
  load(*alone, runs().at(run).files);
  settle_all(*alone);
  return Reader(std::move(alone));
}

const std::vector<Run>& Reader::runs() const { return store_->runs; }
const std::vector<Process>& Reader::processes() const { return store_->processes; }
const std::vector<Stream>& Reader::streams() const { return store_->streams; }
const std::vector<EventType>& Reader::types() const { return store_->names.types(); }
const Totals& Reader::totals() const { return store_->late_damage.totals(*store_); }
const std::vector<Gap>& Reader::gaps() const { return store_->late_damage.gaps(*store_); }

std::vector<TypeId> Reader::find_types(std::string_view name) const {
  std::vector<TypeId> found;
  for (TypeId type = 0; type < types().size(); ++type) {
    if (types()[type].name == name) found.push_back(type);
  }
  return found;
}

std::vector<std::string> Reader::warnings() const {
  std::vector<std::string> lines;
  for (Warnings::Warning& warning : store_->warnings.all())
    lines.push_back(std::move(warning.line));
  return lines;
}

std::vector<Shortfall> Reader::shortfalls() const {
  std::vector<Shortfall> found;
  for (Warnings::Warning& warning : store_->warnings.all()) {
    if (warning.sort == Warnings::Sort::remark) continue;
    const std::size_t before = found.size();
    for (const auto& recording : store_->recordings) {
      if (std::ranges::find(recording->files, warning.file, &Input::name) !=
          recording->files.end()) {
        found.push_back({recording->process, warning.line, warning.in_gaps});
      }
    }
    if (found.size() == before)
      found.push_back({warning.process, std::move(warning.line), warning.in_gaps});
  }
  return found;
}

std::optional<std::string_view> Reader::symbol(ProcessId process, std::uint64_t id) const {
  const std::string_view* text = look_up(store_->makeups.at(process), &Catalogue::symbols, id);
  return text != nullptr ? std::optional(*text) : std::nullopt;
}

const Stack* Reader::stack(ProcessId process, std::uint64_t id) const {
  const Stack* const* found = look_up(store_->makeups.at(process), &Catalogue::stacks, id);
  return found != nullptr ? *found : nullptr;
}

std::vector<std::uint64_t> Reader::stack_ids(ProcessId process) const {
  std::vector<std::uint64_t> ids;
  const auto [main, watcher] = store_->makeups.at(process);
  for (const Recording* recording : {main, watcher}) {
    if (recording == nullptr) continue;
    for (const auto& [id, stack] : recording->catalogue.stacks.items()) ids.push_back(id);
  }
  return ids;
}

bool Reader::has_labels(ProcessId process) const {
  return store_->makeups.at(process).main->has_labels;
}

std::optional<std::string_view> Reader::label(ProcessId process, std::uint64_t address,
                                              Time time) const {
  if (!has_labels(process)) return std::nullopt;
  return symbol(process,
                store_->labels_of(*store_->makeups[process].main).symbol(address, time, {}));
}

std::optional<std::string_view> Reader::label(const Event& event, std::uint64_t address) const {
  const Batch& batch = *event.batch;
  if (!has_labels(batch.process)) return std::nullopt;
  // A span has its place where it ended and its time where it began, so only the time counts.
  Labels::Witness witness;
  if (!batch.sequences.empty() && batch.durations.empty()) {
    witness = {store_->origins[batch.stream].track->own_id, event.sequence(), !batch.given};
  }
  const Labels& labels = store_->labels_of(*store_->makeups[batch.process].main);
  return symbol(batch.process, labels.symbol(address, event.time(), witness));
}

bool Reader::labelled_between(ProcessId process, std::uint64_t address, Time from, Time to) const {
  if (!has_labels(process)) return false;
  const auto& versions = store_->labels_of(*store_->makeups[process].main).versions();
  const auto next = std::ranges::partition_point(versions, [&](const Labels::Version& version) {
    return std::pair(version.change.address, version.time) < std::pair(address, from);
  });
  return next != versions.end() && next->change.address == address && next->time <= to &&
         next->change.symbol != 0;
}

bool looks_like_trace(std::string_view first_bytes) {
  const format::Bytes bytes = format::as_bytes(first_bytes);
  return starts_like_trace(bytes) || starts_like_ring(bytes);
}

std::vector<Fault> check(const std::string& path) {
  if (is_folder(path)) throw Error(path + ": is a folder, not a trace");
  Reader reader = Store::new_reader();
  Store& store = Store::of(reader);
  store.options.verify = true;
  load(store, {{path}});
  settle_all(store);
  for (BatchCursor batches = reader.batches(); batches.next() != nullptr;) {
  }
  for (const auto& recording : store.recordings) store.labels_of(*recording);

  std::vector<Fault> faults = store.warnings.faults();
  // What is missing or unsound with no damaged byte to blame is put at the file's end.
  if (faults.empty()) {
    for (const Warnings::Warning& warning : store.warnings.all()) {
      if (warning.sort < Warnings::Sort::incomplete) continue;
      const std::size_t prefix = warning.line.starts_with(path + ": ") ? path.size() + 2 : 0;
      faults.push_back({store.totals.bytes, warning.line.substr(prefix)});
    }
  }
  return faults;
}

}  // namespace telltale::trace
