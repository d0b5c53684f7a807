// One growing trace, as a follower reads it: its ring, its file, and the files that it rotates
// into.
#pragma once

#include <chrono>
#include <set>

#include "trace/load/load.hpp"
#include "trace/load/rings.hpp"

namespace telltale::trace {

class Feed {
 public:
  /// Sources go into `store.sources`. Their owner removes those that nothing needs.
  Feed(Store& store, Input input) : store_(store), input_(std::move(input)) {}

  /// Loads what has come since the last call. Throws `Error` if the file is not a trace.
  void poll(std::vector<std::uint8_t>& buffer);

  [[nodiscard]] bool opened() const { return opened_; }
  [[nodiscard]] bool finished() const { return finished_; }
  /// Whether a hole in the file may yet bring events that no ring has given.
  [[nodiscard]] bool awaits_hole() const;
  /// By `Recording::index`.
  [[nodiscard]] const std::set<std::size_t>& recordings() const { return recordings_; }
  /// Adds the sources that it will read again.
  void list_sources(std::set<const Source*>& sources) const;

 private:
  using Moment = std::chrono::steady_clock::time_point;

  /// Room that a writer has taken and may yet fill.
  struct Hole {
    Damage damage;
    Moment seen;
  };
  struct File {
    const Source* source;
    std::uint64_t scanned = 0;
    std::vector<Hole> holes = {};
    std::optional<format::CloseHead> close = std::nullopt;
    bool waited = false;  ///< For a file to come after it.
  };

  bool open(std::vector<std::uint8_t>& buffer);
  bool read_from_ring(std::vector<std::uint8_t>& buffer);
  void follow_rotation(std::vector<std::uint8_t>& buffer);
  bool adopt(const Input& input, std::uint64_t recording, std::vector<std::uint8_t>& buffer);
  [[nodiscard]] bool was_renamed() const;
  bool writer_is_gone();
  [[nodiscard]] std::vector<Input> later_parts() const;
  void scan(File& file, std::vector<std::uint8_t>& buffer);
  void take_parts(FileLoader& loader);
  void give_up(const File& file, const Damage& damage);
  void finish(Ending ending);

  Store& store_;
  Input input_;
  bool awaited_ = false;  ///< The file was not there at first.
  bool opened_ = false;
  bool finished_ = false;
  std::set<std::size_t> recordings_;
  std::vector<File> files_;  ///< The last is the newest.
  std::string last_part_;    ///< The path of the last part that need not be read.

  std::shared_ptr<ring::File> ring_;
  Recording* ring_owner_ = nullptr;
  std::optional<std::uint64_t> catalogue_from_;
  /// While there is no ring: the size of the newest file, and since when it has shown no writer.
  std::uint64_t quiet_size_ = 0;
  std::optional<Moment> quiet_since_;
};

}  // namespace telltale::trace
