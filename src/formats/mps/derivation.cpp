#include "formats/mps/derivation.hpp"

namespace telltale::import::mps {

Derivation::Derivation(const Output& output, trace::Writer::Process process, const Table& table)
    : table_(table),
      labels_(output.writer, process),
      collections_(output, table),
      memory_(output, table, labels_) {
  namespace gc = domains::gc;
  output.declare<gc::Collection, gc::Generation, gc::Pause, gc::Phase, gc::Heap, gc::Allocated>();
  handle_labels();
  handle_collections();
  handle_pauses();
  handle_memory();
}

void Derivation::label(std::uint64_t address, std::string_view text) {
  if (labels_.of(address) == text) return;
  labels_.intern(address, text);
  labels_.attach(time_, address, address);
  memory_.relabel(address, time_);
}

void Derivation::finish(Warnings& warnings) {
  collections_.finish(time_);
  memory_.finish(time_);
  if (!collections_.missed_pauses()) return;
  warnings.declare(
      {.sort = trace::Lack::lower_bound,
       .subject = "gc.pause",
       .reason = "Some collections were scanned outside every pause that the MPS logged",
       .advice = "Record the kind Arena; mps_arena_park and mps_arena_step log no start"});
}

/// An event that this version lacks gets code 0, which no record has.
void Derivation::on(std::string_view event, Effect effect) {
  effects_[table_.find(event).code] = effect;
}

void Derivation::handle_labels() {
  on("Intern", [](auto& self, auto& record) {
    self.labels_.intern(record["stringId"], record.text(record.definition->parameters.back()));
  });
  // One set of labels serves both sorts, or a client's name for a pool would never be seen.
  for (const char* event : {"Label", "LabelPointer"}) {
    on(event, [](auto& self, auto& record) {
      const std::uint64_t address = record.bits(record.definition->parameters.front());
      self.labels_.attach(self.time_, address, record["stringId"]);
      self.memory_.relabel(address, self.time_);
    });
  }
  on("PoolFree", [](auto& self, auto& record) { self.end_object(record["old"]); });
  on("SegFree", [](auto& self, auto& record) { self.end_object(record["seg"]); });
  for (const char* event : {"ArenaCreateVM", "ArenaCreateVMNZ", "ArenaCreateCL"}) {
    on(event, [](auto& self, auto&) { ++self.arenas_created_; });
  }
  on("ArenaDestroy", [](auto& self, auto& record) {
    ++self.arenas_destroyed_;
    self.end_object(record["arena"]);
  });
}

void Derivation::handle_collections() {
  on("TraceCreate", [](auto& self, auto& record) { self.collections_.create(record, self.time_); });
  on("ChainCondemnAuto", [](auto& self, auto& record) { self.collections_.condemn_chain(record); });
  on("TraceStart", [](auto& self, auto& record) { self.collections_.start(record, self.time_); });
  on("TraceFlipBegin",
     [](auto& self, auto& record) { self.collections_.begin_flip(record, self.time_); });
  on("TraceFlipEnd",
     [](auto& self, auto& record) { self.collections_.end_flip(record, self.time_); });
  on("TraceReclaim",
     [](auto& self, auto& record) { self.collections_.reclaim(record, self.time_); });
  on("TraceEndGen",
     [](auto& self, auto& record) { self.collections_.end_generation(record, self.time_); });
  on("TraceDestroy", [](auto& self, auto& record) {
    if (self.collections_.destroy(record, self.time_)) self.memory_.sample(self.time_);
  });
  on("GenInit", [](auto& self, auto& record) { self.collections_.add_generation(record["gen"]); });
  on("TraceCreatePoolGen", [](auto& self, auto& record) {
    self.collections_.add_generation(record.bits(record.definition->parameters.front()));
  });
  on("GenFinish", [](auto& self, auto& record) {
    self.collections_.remove_generation(record["gen"]);
    self.end_object(record["gen"]);
  });
}

void Derivation::handle_pauses() {
  using Pause = Collections::Pause;
  on("ArenaPollBegin", [](auto& self, auto& record) {
    self.collections_.begin_pause(Pause::poll, record["arena"], self.time_);
  });
  on("ArenaPollEnd", [](auto& self, auto& record) {
    self.collections_.end_pause(Pause::poll, record["arena"], self.time_);
  });
  on("ArenaAccessBegin", [](auto& self, auto& record) {
    self.collections_.begin_pause(Pause::barrier, record["arena"], self.time_);
  });
  on("ArenaAccessEnd", [](auto& self, auto& record) {
    self.collections_.end_pause(Pause::barrier, record["arena"], self.time_);
  });
  on("ArenaPoll", [](auto& self, auto& record) {
    self.collections_.toggle_pause(Pause::poll, record["arena"], self.time_, record["start"]);
  });
  on("ArenaAccess", [](auto& self, auto& record) {
    self.collections_.toggle_pause(Pause::barrier, record["arena"], self.time_, record["count"]);
  });
}

void Derivation::handle_memory() {
  on("VMMap", [](auto& self, auto& record) { self.memory_.map(record, self.time_, true); });
  on("VMUnmap", [](auto& self, auto& record) { self.memory_.map(record, self.time_, false); });
  on("CommitLimitSet",
     [](auto& self, auto& record) { self.memory_.set_limit(record, self.time_); });
  on("ArenaAlloc", [](auto& self, auto& record) { self.memory_.allocate(record, self.time_); });
  on("ArenaFree", [](auto& self, auto& record) { self.memory_.free(record, self.time_); });
  on("PoolInit", [](auto& self, auto& record) { self.memory_.init_pool(record, self.time_); });
  on("PoolFinish", [](auto& self, auto& record) {
    self.memory_.finish_pool(record);
    self.end_object(record["pool"]);
  });
  on("BufferInit", [](auto& self, auto& record) { self.memory_.init_buffer(record); });
  on("BufferFill", [](auto& self, auto& record) { self.memory_.fill_buffer(record, self.time_); });
  on("BufferEmpty", [](auto& self, auto& record) { self.memory_.empty_buffer(record); });
  on("BufferFinish", [](auto& self, auto& record) {
    self.memory_.finish_buffer(record);
    self.end_object(record["buffer"]);
  });
}

}  // namespace telltale::import::mps
