#include "guest/recorder/catalogue/catalogue.hpp"

#include <cerrno>

#include "guest/format/checksum.hpp"
#include "guest/format/label_change.hpp"
#include "guest/recorder/first_recorder.hpp"
#include "guest/recorder/host.hpp"
#include "guest/recorder/recording.hpp"
#include "guest/recorder/warnings.hpp"

namespace telltale::recorder {
namespace {

using format::EntryTag;

/// A node of a hash trie: two bits of the hash choose each child. Unlike a table it needs no
/// resizing, so it is lock-free, and its memory follows the number of entries.
struct Node {
  std::uint32_t hash;
  std::uint32_t place;  ///< Of its entry.
  std::array<ring::Shared<std::uint32_t>, 4> children;
};

using EntryMemory = ring::GrowingArray<std::uint8_t, 64 << 10, UINT32_MAX - (64 << 10)>;
static_assert(EntryMemory::segment_count == std::tuple_size_v<CatalogueProgress>);

/// Each segment of its memory is a log, so that it takes address space only as it grows.
struct Catalogue {
  EntryMemory entries;
  std::array<ring::EntryLog::State, EntryMemory::segment_count> logs;
  ring::Shared<std::size_t> first_with_room;
  ring::Shared<std::uint64_t> size;
  ring::GrowingArray<Node, 1024, INT32_MAX> nodes;  // Indexed from 1.
  ring::Shared<std::uint32_t> root;
  ring::Shared<std::uint32_t> last_node;
  std::array<ring::Shared<std::uint32_t>, 5> last_ids;  // By tag.
  ring::Shared<std::uint64_t> last_property;
  ring::Shared<std::uint64_t> early_refusals;
};
Catalogue catalogue;

/// For a segment that has been reached.
ring::EntryLog log_of(std::size_t segment) {
  return {catalogue.logs[segment],
          {&catalogue.entries[EntryMemory::start_of(segment)], EntryMemory::size_of(segment)}};
}

struct PlacedEntry : ring::EntryLog::Entry {
  std::size_t segment;

  [[nodiscard]] std::uint32_t place() const {
    return static_cast<std::uint32_t>(EntryMemory::start_of(segment) + offset);
  }
};

ring::EntryLog::Entry entry_at(std::uint32_t place) {
  const std::size_t segment = EntryMemory::segment_of(place);
  return log_of(segment).at(place - EntryMemory::start_of(segment));
}

void refuse_entry(std::size_t size) {
  count_refusal();
  if (current_recording() == nullptr || !first_time(Trouble::catalogue)) return;
  warn(size > format::max_entry_size
           ? Message::of("a name of ", size, " bytes is refused: the limit is 1 MB")
           : Message::of("the catalogue is full, so new names are refused; it holds ",
                         format::max_type_id - format::label_type_id,
                         " event types and TELLTALE_CATALOGUE (", catalogue_limit() >> 10,
                         "K) in all"));
}

std::optional<PlacedEntry> find_room(EntryTag tag, std::size_t size) {
  ring::Backing private_memory;
  for (std::size_t segment = catalogue.first_with_room.get(); segment < EntryMemory::segment_count;
       ++segment) {
    // A large entry would waste the rest of a small segment.
    if (size > EntryMemory::size_of(segment) / 4) continue;
    if (catalogue.entries.reach(EntryMemory::start_of(segment)) == nullptr) break;
    if (const auto entry = log_of(segment).begin(tag, size, private_memory)) {
      return PlacedEntry{*entry, segment};
    }
    catalogue.first_with_room.raise_to(segment + 1);
  }
  return std::nullopt;
}

std::optional<PlacedEntry> begin_entry(EntryTag tag, std::size_t size) {
  // A flood of symbols must leave room for event types, without which events are lost.
  const bool floods = tag == EntryTag::symbol || tag == EntryTag::stack;
  const std::uint64_t limit = floods ? catalogue_limit() / 16 * 15 : catalogue_limit();
  const std::uint64_t extent = 8 + format::round_up(size, 8);
  std::optional<PlacedEntry> entry;
  if (size <= format::max_entry_size) {
    if (catalogue.size.add(extent) + extent <= limit) entry = find_room(tag, size);
    if (!entry) catalogue.size.subtract(extent);
  }
  if (!entry) refuse_entry(size);
  return entry;
}

/// Traces are written from the ring's catalogue, so what that has no room for is in none.
void copy_entry(Recording& recording, const ring::EntryLog::Entry& entry) {
  if (!recording.ring.catalogue().append(entry.tag, entry.payload, recording.storage)) {
    recording.header().refused.add(1);
  }
}

void commit_entry(const PlacedEntry& entry) {
  // A starting recording is published and then copies the log. Both sides are sequentially
  // consistent, so this entry is copied by that, by this, or harmlessly by both.
  log_of(entry.segment).commit(entry);
  if (Recording* const recording = current_recording()) copy_entry(*recording, entry);
}

/// The entry's id if it has this key, else 0.
std::uint32_t id_if_equal(const ring::EntryLog::Entry& entry, const InternKey& key) {
  format::ByteReader in(entry.payload);
  const auto id = static_cast<std::uint32_t>(in.number());
  const bool equal = entry.tag == key.tag &&
                     format::as_text(in.raw(key.prefix.size())) == format::as_text(key.prefix) &&
                     format::as_text(in.rest()) == format::as_text(key.rest);
  return equal ? id : 0;
}

class TrieWalk {
 public:
  explicit TrieWalk(const InternKey& key)
      : key_(key),
        hash_(format::checksum(key.rest, static_cast<std::uint64_t>(key.tag))),
        path_(hash_) {}

  /// Goes on to the key's id, or to the empty link where it belongs, and then gives 0.
  std::uint32_t find() {
    // Pairs with the exchange in `insert`: a node that is linked has its entry committed.
    while (const std::uint32_t index = link_->acquire()) {
      Node& node = catalogue.nodes[index];
      if (node.hash == static_cast<std::uint32_t>(hash_)) {
        if (const std::uint32_t id = id_if_equal(entry_at(node.place), key_)) return id;
      }
      link_ = &node.children[path_ >> 62];
      path_ <<= 2;
    }
    return 0;
  }

  /// If another thread got the same key in first, its id wins and this entry is never used.
  /// With no memory for a node, the key gets a new id each time.
  std::uint32_t insert(std::uint32_t id, std::uint32_t place) {
    const std::uint32_t index = catalogue.last_node.add(1) + 1;
    Node* const node = catalogue.nodes.reach(index);
    if (node == nullptr) return id;
    node->hash = static_cast<std::uint32_t>(hash_);
    node->place = place;
    while (!link_->replace(0, index)) {
      if (const std::uint32_t winner = find()) return winner;
    }
    return id;
  }

 private:
  const InternKey& key_;
  std::uint64_t hash_;
  std::uint64_t path_;
  ring::Shared<std::uint32_t>* link_ = &catalogue.root;
};

/// 0 once the ids have run out.
std::uint32_t next_id(EntryTag tag) {
  const bool is_type = tag == EntryTag::type;
  const std::uint32_t reserved = is_type ? format::label_type_id : 0;
  ring::Shared<std::uint32_t>& last = catalogue.last_ids[static_cast<std::size_t>(tag)];
  const std::uint32_t limit = is_type ? format::max_type_id : INT32_MAX;
  const std::uint32_t id = last.get() < limit ? last.add(1) + 1 + reserved : UINT32_MAX;
  return id <= limit ? id : 0;
}

std::uint32_t intern_sized(EntryTag tag, std::optional<bool> native, format::Bytes bytes) {
  std::array<std::uint8_t, 1 + format::max_number_size> buffer{};
  format::ByteWriter prefix(buffer);
  if (native) prefix.number(*native ? 1 : 0);
  prefix.number(bytes.size());
  return intern({tag, prefix.written(), bytes});
}

}  // namespace

void copy_catalogue(Recording& recording, CatalogueProgress& progress) {
  for (std::size_t segment = 0; segment < progress.size(); ++segment) {
    if (catalogue.entries.find(EntryMemory::start_of(segment)) == nullptr) continue;
    progress[segment] = log_of(segment).walk(progress[segment], [&](const auto& entry) {
      copy_entry(recording, entry);
      return true;
    });
  }
}

bool add_entry(EntryTag tag, format::Bytes payload) {
  const ring::Shield shield;
  const auto entry = begin_entry(tag, payload.size());
  if (!entry) return false;
  std::copy(payload.begin(), payload.end(), entry->payload.begin());
  commit_entry(*entry);
  return true;
}

std::uint32_t intern(const InternKey& key, Prepare prepare) {
  TrieWalk walk(key);
  if (const std::uint32_t id = walk.find()) return id;

  const ring::Shield shield;
  const std::uint32_t id = next_id(key.tag);
  if (id == 0) {
    refuse_entry(0);
    return 0;
  }
  std::array<std::uint8_t, format::max_number_size> id_buffer{};
  format::ByteWriter id_bytes(id_buffer);
  id_bytes.number(id);
  const auto entry = begin_entry(key.tag, id_bytes.size() + key.prefix.size() + key.rest.size());
  if (!entry) return 0;
  format::ByteWriter payload(entry->payload);
  for (const format::Bytes part : {id_bytes.written(), key.prefix, key.rest}) payload.raw(part);
  commit_entry(*entry);
  if (prepare != nullptr && !prepare(id, entry->payload)) {
    count_refusal();
    return 0;
  }
  return walk.insert(id, entry->place());
}

void count_refusal() {
  Recording* const recording = current_recording();
  (recording != nullptr ? recording->header().refused : catalogue.early_refusals).add(1);
}

std::uint64_t take_early_refusals() { return catalogue.early_refusals.exchange(0); }

}  // namespace telltale::recorder

namespace recorder = telltale::recorder;
namespace format = telltale::format;

uint32_t telltale_symbol_sized(const char* text, size_t size) {
  TELLTALE_DEFER(symbol_sized, text, size);
  return recorder::intern_sized(format::EntryTag::symbol, std::nullopt,
                                format::as_bytes({text, size}));
}

uint32_t telltale_symbol(const char* text) {
  return text == nullptr ? 0 : telltale_symbol_sized(text, std::strlen(text));
}

uint32_t telltale_stack(const uint64_t* frames, size_t count, bool native) {
  TELLTALE_DEFER(stack, frames, count, native);
  if (count == 0) return 0;
  return recorder::intern_sized(
      format::EntryTag::stack, native,
      {reinterpret_cast<const std::uint8_t*>(frames), count * sizeof *frames});
}

int telltale_set_property(const char* key, const char* value) {
  TELLTALE_DEFER(set_property, key, value);
  if (key == nullptr || *key == '\0' || value == nullptr) return EINVAL;
  if (std::string_view(key) == "rank") recorder::set_rank(value);
  const format::PropertyEntry property{recorder::catalogue.last_property.add(1) + 1, key, value};
  return recorder::add_entry(property) ? 0 : ENOSPC;
}
