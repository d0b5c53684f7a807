#include "formats/jvm/rotation.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>
#include <tuple>

#include "formats/common/import.hpp"
#include "formats/common/input/words.hpp"
#include "formats/jvm/log_line.hpp"

namespace telltale::import::jvm {
namespace {

/// What the lines at one end of a file say.
struct Edge {
  Edge(std::string_view lines, LogLine::Shape shape) {
    while (!lines.empty()) {
      const auto line = find_line(take_line(lines), shape);
      if (!line) continue;
      if (!first_time) first_time = line->time().value_or(0);
      last_time = line->time().value_or(0);
      begins_run = begins_run || (line->names_collector() && highest_id < 0);
      ends_run = ends_run || line->tags.ends_with(",exit");
      pid = line->pid;
      if (!line->id) continue;
      lowest_id = highest_id < 0 ? *line->id : std::min(lowest_id, *line->id);
      highest_id = std::max(highest_id, *line->id);
    }
  }

  std::optional<trace::Time> first_time;
  trace::Time last_time = 0;
  std::int64_t lowest_id = -1;
  std::int64_t highest_id = -1;
  std::int64_t pid = 0;
  bool begins_run = false;
  bool ends_run = false;
};

struct Piece {
  File file;
  bool is_current = false;  ///< It has no suffix, so nothing follows it.
  Edge head;
  Edge tail;
  Piece* previous = nullptr;
  Piece* next = nullptr;
};

std::string tail_of(const File& file) {
  Source source(file);
  if (source.wrapped()) {
    while (source.peek(2 * head_size).size() >= 2 * head_size) source.consume(head_size);
    return std::string(source.peek(0));
  }
  std::ifstream in(file.path, std::ios::binary | std::ios::ate);
  const auto size = std::clamp<std::streamoff>(in.tellg(), 0, head_size);
  std::string tail(static_cast<std::size_t>(size), '\0');
  in.seekg(-size, std::ios::end).read(tail.data(), size);
  return tail;
}

std::string_view without_packing(std::string_view name) {
  for (const std::string_view suffix : {".gz", ".zst"}) {
    if (name.ends_with(suffix)) name.remove_suffix(suffix.size());
  }
  return name;
}

std::string_view base_of(std::string_view name) {
  name = without_packing(name);
  const std::size_t dot = name.find_last_not_of("0123456789");
  return dot != name.npos && dot + 1 < name.size() && name[dot] == '.' ? name.substr(0, dot) : name;
}

/// Threads may log a little out of order, as each reads the clock before it takes the lock.
bool may_follow(const Piece& earlier, const Piece& later) {
  constexpr trace::Time disorder = 5'000'000;
  const Edge& end = earlier.tail;
  const Edge& start = later.head;
  if (earlier.is_current || start.begins_run || end.pid != start.pid) return false;
  if (!end.first_time || !start.first_time || *start.first_time + disorder < end.last_time) {
    return false;
  }
  if (end.highest_id < 0 || start.highest_id < 0) return !end.ends_run || start.ends_run;
  return !end.ends_run && start.lowest_id <= end.highest_id + 1 &&
         start.highest_id >= end.highest_id;
}

Piece* first_of(Piece* piece) {
  while (piece->previous != nullptr) piece = piece->previous;
  return piece;
}

/// The closest pairs first.
void link(std::vector<Piece>& pieces) {
  std::vector<std::tuple<trace::Time, Piece*, Piece*>> pairs;
  for (Piece& earlier : pieces) {
    for (Piece& later : pieces) {
      if (&earlier == &later || !may_follow(earlier, later)) continue;
      pairs.emplace_back(std::abs(*later.head.first_time - earlier.tail.last_time), &earlier,
                         &later);
    }
  }
  std::ranges::sort(pairs);
  for (const auto& [gap, earlier, later] : pairs) {
    if (earlier->next != nullptr || later->previous != nullptr || first_of(earlier) == later) {
      continue;
    }
    earlier->next = later;
    later->previous = earlier;
  }
}

std::vector<std::string> names_in_set(const std::filesystem::path& given) {
  const std::string own = given.filename();
  std::vector<std::string> names;
  std::error_code unlisted;
  for (const auto& entry : std::filesystem::directory_iterator(
           given.has_parent_path() ? given.parent_path() : ".", unlisted)) {
    const std::string name = entry.path().filename();
    if (base_of(name) == base_of(own) && without_packing(name) != without_packing(own) &&
        entry.is_regular_file(unlisted)) {
      names.push_back(name);
    }
  }
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end(),
                          [](std::string_view a, std::string_view b) {
                            return without_packing(a) == without_packing(b);
                          }),
              names.end());
  names.push_back(own);
  return names;
}

}  // namespace

std::vector<File> rotated_set(const File& file) {
  if (file.temporary) return {file};
  const std::vector<std::string> names = names_in_set(file.path);
  const auto shape = find_shape(Source(file).peek(head_size));
  if (names.size() == 1 || !shape) return {file};
  std::vector<Piece> pieces;
  pieces.reserve(names.size());
  for (const std::string& name : names) {
    const std::string path = std::filesystem::path(file.path).replace_filename(name);
    const File member{path, path};
    pieces.push_back({member, base_of(name) == without_packing(name),
                      Edge(Source(member).peek(head_size), *shape), Edge(tail_of(member), *shape)});
  }
  link(pieces);
  std::vector<File> set;
  for (const Piece* piece = first_of(&pieces.back()); piece != nullptr; piece = piece->next) {
    set.push_back(piece->file);
  }
  return set;
}

}  // namespace telltale::import::jvm
