#include "guest/recorder/recording.hpp"

#include <sys/utsname.h>
#include <unistd.h>

#include <cerrno>
#include <new>

#include "guest/recorder/catalogue/catalogue.hpp"
#include "guest/recorder/drain/trace_names.hpp"
#include "guest/recorder/emit/gates.hpp"

namespace telltale::recorder {
namespace {

ring::Shared<std::uint32_t> last_generation;

/// The arguments, split by spaces; the first 4 KB of them.
std::string_view read_command(format::Buffer buffer) {
  const format::Buffer command =
      buffer.first(ring::read_small_file("/proc/self/cmdline", buffer.first(4096)).size());
  std::replace(command.begin(), command.end(), std::uint8_t{0}, std::uint8_t{' '});
  return trimmed(format::as_text(command));
}

void describe_process(Recording& recording, const format::SyncEntry& start) {
  const Scratch scratch;
  utsname system{};
  uname(&system);
  const auto boot = ring::boot_id();
  recording.add_own_entry(
      format::ProcessEntry{recording.ring.header().process_flags, recording.pid, start.monotonic,
                           start.wall, start.monotonic, TELLTALE_VERSION,
                           scratch.ok() ? read_command(scratch.workspace().rows()) : "",
                           system.nodename, boot.view(), recording.storage.path().view()});
}

bool set_up_rules(Recording& recording) {
  ring::KindRules::List inherited;
  host.idle_rules.read(inherited);
  ring::KindRules& rules = recording.ring.header().rules;
  return rules.apply(inherited.view()) && rules.apply(recording.config.kinds.view());
}

int set_up(Recording& recording) {
  const format::SyncEntry start = ring::take_sync_point();
  const Config& config = recording.config;
  recording.id = ring::random_bits();
  recording.generation = last_generation.add(1) + 1;
  recording.pid = getpid();
  if (!config.has_callbacks()) recording.output.path = wanted_trace_path(config);
  if (!prepare_type_table() ||
      !recording.storage.create(config, ring::folder_of(recording.output.path.view()),
                                recording.id)) {
    return ENOMEM;
  }

  recording.ring = ring::Ring(recording.storage.memory(), config.geometry());
  ring::Header& header = recording.ring.header();
  header.version = ring::layout_version;
  header.geometry = config.geometry();
  header.recording = recording.id;
  header.pid = recording.pid;
  header.process_flags = (config.ring_mode ? format::process_ring_mode : 0) |
                         (config.rotates() ? format::process_excerpt : 0);
  describe_process(recording, start);
  if (!set_up_rules(recording)) return E2BIG;
  unsettle_gates(recording.ring.gates());
  recording.catalogue_copied = copy_catalogue(recording, 0);
  recording.clock.start(header, start);
  recording.pool.free.set(static_cast<std::int64_t>(recording.ring.pool_size()));
  header.magic.release(ring::ring_magic);  // Pairs with the acquire in Ring::attach.
  return 0;
}

}  // namespace

Recording* Recording::create(const telltale_options& options, const Recording* parent) {
  const format::Buffer memory = ring::map_private(sizeof(Recording));
  if (memory.empty()) return nullptr;
  auto* const recording = new (memory.data()) Recording;
  int error = 0;
  if (parent != nullptr) {
    recording->config = parent->config;
    recording->config.forked = true;
    recording->config.kinds.clear();  // The rules in force were inherited.
  } else {
    error = recording->config.read(options);
  }
  if (error == 0) error = set_up(*recording);
  if (error == 0) return recording;
  recording->discard();
  errno = error;
  return nullptr;
}

void Recording::discard() {
  storage.remove_file();
  storage.detach();
  ring::unmap(storage.memory());
  ring::unmap({reinterpret_cast<std::uint8_t*>(this), sizeof *this});
}

}  // namespace telltale::recorder
