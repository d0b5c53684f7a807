#include "guest/recorder/catalogue/catalogue.hpp"

#include <cerrno>

#include "guest/format/checksum.hpp"
#include "guest/format/label_change.hpp"
#include "guest/recorder/drain/trace_names.hpp"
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
  std::uint32_t offset;
  std::array<ring::Shared<std::uint32_t>, 4> children;
};

struct Catalogue {
  ring::EntryLog::State log;
  ring::Shared<std::uint32_t> root;
  ring::Shared<std::uint32_t> last_node;
  std::array<ring::Shared<std::uint32_t>, 5> last_ids;  // By tag.
  ring::Shared<std::uint64_t> last_property;
  ring::Shared<std::uint64_t> early_refusals;
  ring::Shared<std::uint8_t*> entries;
  ring::Shared<Node*> nodes;  // Indexed from 1; each has an entry, of 16 bytes or more.
};
Catalogue catalogue;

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

std::optional<ring::EntryLog::Entry> begin_entry(EntryTag tag, std::size_t size) {
  // A flood of symbols must leave room for event types, without which events are lost.
  const bool floods = tag == EntryTag::symbol || tag == EntryTag::stack;
  ring::Backing private_memory;
  auto log = catalogue_log();
  auto entry = !log ? std::nullopt
                    : log->begin(tag, size, private_memory,
                                 floods ? log->capacity() / 16 * 15 : log->capacity());
  if (!entry) refuse_entry(size);
  return entry;
}

void commit_entry(const ring::EntryLog::Entry& entry) {
  // A starting recording is published and then copies the log. Both sides are sequentially
  // consistent, so this entry is copied by that, by this, or harmlessly by both.
  if (auto log = catalogue_log()) log->commit(entry);
  if (Recording* const recording = current_recording()) {
    recording->ring.catalogue().append(entry.tag, entry.payload, recording->storage);
  }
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
  TrieWalk(const ring::EntryLog& log, Node* nodes, const InternKey& key)
      : log_(log),
        nodes_(nodes),
        key_(key),
        hash_(format::checksum(key.rest, static_cast<std::uint64_t>(key.tag))),
        path_(hash_) {}

  /// Goes on to the key's id, or to the empty link where it belongs, and then gives 0.
  std::uint32_t find() {
    // Pairs with the exchange in `insert`: a node that is linked has its entry committed.
    while (const std::uint32_t index = link_->acquire()) {
      Node& node = nodes_[index];
      if (node.hash == static_cast<std::uint32_t>(hash_)) {
        if (const std::uint32_t id = id_if_equal(log_.at(node.offset), key_)) return id;
      }
      link_ = &node.children[path_ >> 62];
      path_ <<= 2;
    }
    return 0;
  }

  /// If another thread got the same key in first, its id wins and this entry is never used.
  std::uint32_t insert(std::uint32_t id, std::uint64_t offset) {
    const std::uint32_t index = catalogue.last_node.add(1) + 1;
    nodes_[index].hash = static_cast<std::uint32_t>(hash_);
    nodes_[index].offset = static_cast<std::uint32_t>(offset);
    while (!link_->replace(0, index)) {
      if (const std::uint32_t winner = find()) return winner;
    }
    return id;
  }

 private:
  const ring::EntryLog& log_;
  Node* nodes_;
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

std::optional<ring::EntryLog> catalogue_log() {
  const std::uint64_t size = catalogue_limit();
  std::uint8_t* const entries = ring::map_once(catalogue.entries, size);
  if (entries == nullptr) return std::nullopt;
  return ring::EntryLog(catalogue.log, {entries, size});
}

std::uint64_t copy_catalogue(Recording& recording, std::uint64_t offset) {
  const auto log = catalogue_log();
  if (!log) return offset;
  return log->walk(offset, [&](const ring::EntryLog::Entry& entry) {
    return recording.ring.catalogue().append(entry.tag, entry.payload, recording.storage);
  });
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
  const auto log = catalogue_log();
  Node* const nodes = ring::map_once(catalogue.nodes, (catalogue_limit() / 16 + 1) * sizeof(Node));
  if (!log || nodes == nullptr) {
    count_refusal();
    return 0;
  }
  TrieWalk walk(*log, nodes, key);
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
  if (prepare != nullptr) prepare(id, entry->payload);
  return walk.insert(id, entry->offset);
}

void count_refusal() {
  Recording* const recording = current_recording();
  (recording != nullptr ? recording->ring.header().refused : catalogue.early_refusals).add(1);
}

std::uint64_t take_early_refusals() { return catalogue.early_refusals.exchange(0); }

}  // namespace telltale::recorder

namespace recorder = telltale::recorder;
namespace format = telltale::format;

uint32_t telltale_symbol_sized(const char* text, size_t size) {
  return recorder::intern_sized(format::EntryTag::symbol, std::nullopt,
                                format::as_bytes({text, size}));
}

uint32_t telltale_symbol(const char* text) {
  return text == nullptr ? 0 : telltale_symbol_sized(text, std::strlen(text));
}

uint32_t telltale_stack(const uint64_t* frames, size_t count, bool native) {
  if (count == 0) return 0;
  return recorder::intern_sized(
      format::EntryTag::stack, native,
      {reinterpret_cast<const std::uint8_t*>(frames), count * sizeof *frames});
}

int telltale_set_property(const char* key, const char* value) {
  if (key == nullptr || *key == '\0' || value == nullptr) return EINVAL;
  if (std::string_view(key) == "rank") recorder::set_rank(value);
  const format::PropertyEntry property{recorder::catalogue.last_property.add(1) + 1, key, value};
  return recorder::add_entry(property) ? 0 : ENOSPC;
}
