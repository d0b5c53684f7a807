// What is recorded of one process, on its way to becoming blocks of a trace.
//
// trace::Writer will not do here: it keeps every name for good, and gives each file recordings of
// its own. These keep their ids and sequence numbers in every snapshot and rotated file, so a
// reader takes each event once and sees what is missing.
#pragma once

#include <algorithm>
#include <cstdint>
#include <list>
#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "control/observe/kernel/files.hpp"
#include "control/observe/stacks/registers.hpp"
#include "domains/os.hpp"
#include "guest/format/closing.hpp"

namespace telltale::control::observe {

/// What all of one watcher's recordings have in common.
struct Origin {
  std::string host;
  std::string boot;
  Time wall_less_monotonic = 0;
  std::map<std::string, std::string> properties;
};

/// Blocks end to end, and how many events they hold.
struct Blocks {
  std::string bytes;
  std::uint64_t events = 0;
};

class Recording {
 public:
  struct Stream {
    std::uint64_t id = 0;
    std::uint64_t thread = 0;
    std::string name = {};
    std::uint64_t encoded = 0;  ///< Events.
    std::vector<std::uint8_t> rows = {};
    bool ended = false;  ///< Once its owner sets this, it may be freed.
  };

  Recording(const Origin& origin, pid_t pid, pid_t own_id, Time start);

  Stream& add_stream(pid_t thread);
  /// A process is older than it seemed if its counters say so. Only before the first `opening`.
  void begin_by(Time time) { start_ = std::min(start_, time); }

  template <class Fields>
  void emit(Stream& stream, Time time, const Fields& fields) {
    static_assert(!Fields::is_span);
    Fields::with_members(
        fields, [&](auto... members) { put_row(stream, Fields::definition(), time, members...); });
  }
  template <class Fields>
  void emit_span(Stream& stream, Time from, Time to, const Fields& fields) {
    static_assert(Fields::is_span);
    Fields::with_members(fields, [&](auto... members) {
      put_row(stream, Fields::definition(), to, to - from, members...);
    });
  }

  /// An id may be used only until the next `begin_chapter`. Empty text or frames give 0.
  std::uint32_t symbol(std::string_view text);
  std::uint32_t stack(Frames frames);
  /// A frame that is known by its text, and that lasts. 0 once there are too many.
  std::uint64_t named_frame(const std::string& text);
  void add_module(const trace::Module& module);
  /// Says what the recording lacks. `what` is a sort and a subject, such as "unseen.os.sample".
  void declare(std::string_view what, std::string_view reason, std::string_view advice = {});
  [[nodiscard]] bool has_declared(std::string_view what) const;

  /// Encodes all that is new.
  Blocks take();
  /// What follows will define again the symbols and stacks that it uses. Call `take` first.
  void begin_chapter();
  /// Frees all that `opening` and `closing` do not need.
  void end(Time time);

  /// The blocks with which it begins in a file that covers it from `from`, and ends.
  [[nodiscard]] std::string opening(std::uint64_t flags, Time from) const;
  [[nodiscard]] std::string closing(const format::CloseHead& head) const;

  [[nodiscard]] pid_t pid() const { return pid_; }
  [[nodiscard]] Time start() const { return start_; }
  /// 0 while the process is watched.
  [[nodiscard]] Time ended() const { return ended_; }
  /// Roughly, in bytes, once it has ended.
  [[nodiscard]] std::size_t footprint() const;

  std::string command;
  // The journal keeps these.
  std::uint64_t serial = 0;
  std::uint64_t overwritten = 0;

 private:
  struct CatalogueEntry {
    format::EntryTag tag;
    std::string payload;

    auto operator<=>(const CatalogueEntry&) const = default;
  };

  struct Name {
    std::uint32_t id = 0;
    std::uint64_t chapter = 0;  ///< The last that defined it.
  };

  template <class... Values>
  void put_row(Stream& stream, const telltale_type& type, Values... values) {
    constexpr std::size_t size = format::row_header_size + (sizeof values + ...);
    std::uint8_t* at = begin_row(stream, type, size);
    ((format::store(at, values), at += sizeof values), ...);
  }
  /// Returns the place after the row's header.
  std::uint8_t* begin_row(Stream& stream, const telltale_type& type, std::size_t size);
  void encode(Stream& stream);
  std::uint32_t intern(format::EntryTag tag, std::string_view content);
  void add_lasting(CatalogueEntry entry);
  [[nodiscard]] std::string catalogue_of(const std::vector<CatalogueEntry>& entries) const;

  const Origin& origin_;
  std::uint64_t id_;
  pid_t pid_;
  pid_t own_id_;
  Time start_;
  Time ended_ = 0;
  std::list<Stream> streams_;
  std::uint64_t last_stream_;
  std::unordered_map<std::string, Name> names_;  ///< By tag and content.
  std::uint32_t last_name_;
  std::unordered_map<std::string, std::uint32_t> frame_numbers_;
  std::vector<const std::string*> frame_texts_;  ///< By those numbers.
  std::uint64_t chapter_ = 1;
  std::set<std::string, std::less<>> declared_;
  std::set<CatalogueEntry> lasting_;  ///< Modules and properties, which every file needs.
  std::vector<CatalogueEntry> new_entries_;
  Blocks encoded_;
};

}  // namespace telltale::control::observe
