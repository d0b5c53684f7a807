// The process's catalogue. It is private and lasts as long as the process, so that it serves every
// recording and is inherited by a forked child; each ring gets a copy, for readers and for crashes.
// An entry is in both before its id is given out. Everything here is a guest.
#pragma once

#include "guest/format/entries.hpp"
#include "guest/os/memory.hpp"
#include "guest/ring/entry_log.hpp"

namespace telltale::recorder {

struct Recording;

/// How far each of the catalogue's segments has been copied.
using CatalogueProgress = std::array<std::uint64_t, 16>;

/// Copies the entries from `progress` on to the recording's ring, and moves that on.
void copy_catalogue(Recording& recording, CatalogueProgress& progress);

/// False, and counted, if the catalogue is full.
bool add_entry(format::EntryTag tag, format::Bytes payload);

template <class Entry>
bool add_entry(const Entry& entry) {
  const ring::Shield shield;
  const ring::Mapping buffer(format::record_size_bound(entry));
  format::ByteWriter payload(buffer.memory());
  format::put_record(payload, entry);
  return payload.ok() && add_entry(Entry::tag, payload.written());
}

/// An entry that starts with its id, without that id.
struct InternKey {
  format::EntryTag tag;
  format::Bytes prefix;
  format::Bytes rest;
};

/// The id of the entry with this key, which is added if need be; 0, and counted, past a limit.
/// `prepare` sees a new entry's id and payload before any other thread can be given that id, and
/// may refuse it.
using Prepare = bool (*)(std::uint32_t id, format::Bytes payload);
std::uint32_t intern(const InternKey& key, Prepare prepare = nullptr);

/// Counts an entry, label or meter that found no room.
void count_refusal();
/// Those since the last call, made while there was no recording to count them in.
std::uint64_t take_early_refusals();

}  // namespace telltale::recorder
