#include "guest/recorder/recording.hpp"

#include <sys/utsname.h>
#include <unistd.h>

#include <cerrno>

#include "guest/recorder/emit/gates.hpp"
#include "guest/recorder/places.hpp"

namespace telltale::recorder {
namespace {

ring::Shared<std::uint32_t> last_generation;

/// The arguments, split by spaces, as far as they fit.
std::string_view read_command(format::Buffer buffer) {
  const format::Buffer command =
      buffer.first(ring::read_small_file("/proc/self/cmdline", buffer).size());
  std::replace(command.begin(), command.end(), std::uint8_t{0}, std::uint8_t{' '});
  return trimmed(format::as_text(command));
}

void describe_process(Recording& recording, const format::SyncEntry& start) {
  const ring::Mapping command(4096);
  utsname system{};
  uname(&system);
  const auto boot = ring::boot_id();
  recording.add_own_entry(format::ProcessEntry{
      recording.ring.constants().process_flags, recording.pid, start.monotonic, start.wall,
      start.monotonic, TELLTALE_VERSION, command.ok() ? read_command(command.memory()) : "",
      system.nodename, boot.view(), recording.storage.path().view()});
  if (recording.link.is_to_record()) {
    const auto run = watcher::run_text(recording.link.address().name);
    recording.add_own_entry(format::PropertyEntry{0, "run", run.view()});
  }
  if (const std::int64_t offset = ring::monotonic_offset()) {
    const auto text = ring::Text<24>::of(offset);
    recording.add_own_entry(format::PropertyEntry{0, "clock.offset", text.view()});
  }
}

bool set_up_rules(Recording& recording) {
  ring::KindRules::List inherited;
  host.idle_rules.read(inherited);
  ring::KindRules& rules = recording.header().rules;
  return rules.apply(inherited.view()) && rules.apply(recording.config.kinds.view());
}

int set_up(Recording& recording) {
  const format::SyncEntry start = ring::take_sync_point();
  const Config& config = recording.config;
  recording.generation = last_generation.add(1) + 1;
  recording.pid = getpid();
  recording.output.path = config.name.expand(recording.pid, rank());
  const ring::Constants constants{config.geometry(), ring::random_bits(), recording.pid,
                                  (config.ring_mode ? format::process_ring_mode : 0) |
                                      (config.rotation.is_on() ? format::process_excerpt : 0),
                                  config.rotation};
  if (!prepare_type_table() ||
      !recording.storage.create(config, recording.link, recording.output.path,
                                constants.recording)) {
    return ENOMEM;
  }

  recording.ring = ring::Ring(recording.storage.memory(), constants);
  ring::Header& header = recording.header();
  header.version = ring::layout_version;
  header.constants = constants;
  describe_process(recording, start);
  if (!recording.ring.process()) return ENOSPC;
  if (!set_up_rules(recording)) return E2BIG;
  unsettle_gates(recording.ring.gates());
  copy_catalogue(recording, recording.catalogue_copied);
  header.clock.start(start, wants_counter());
  header.free_chunks.set(static_cast<std::int64_t>(recording.ring.pool_size()));
  header.magic.release(ring::ring_magic);  // Pairs with the acquire in Ring::attach.
  return 0;
}

/// Out of line, so that its Config is off the stack before the ring is made.
[[gnu::noinline]] Recording* configure(const telltale_options& options, const Recording* parent) {
  Config config;
  if (parent != nullptr) {
    config = parent->config;
    config.forked = true;
    config.kinds.clear();  // The rules in force were inherited.
  } else if (const int error = config.read(options)) {
    errno = error;
    return nullptr;
  }
  Recording* const recording = take_place(ring::Ring::size_for(config.geometry()));
  if (recording != nullptr) recording->config = config;
  return recording;
}

}  // namespace

Recording* Recording::create(const telltale_options& options, const Recording* parent) {
  Recording* const recording = configure(options, parent);
  if (recording == nullptr) return nullptr;
  if (parent != nullptr) {
    recording->link.inherit(parent->link);
  } else if (!recording->config.has_callbacks()) {
    recording->link.find_record(recording->config.name.file.view());
  }
  const int error = set_up(*recording);
  if (error == 0) return recording;
  recording->discard();
  errno = error;
  return nullptr;
}

void Recording::discard() {
  storage.remove_file();
  storage.detach();
  storage.unlock();
  give_back_place(*this);
}

}  // namespace telltale::recorder
