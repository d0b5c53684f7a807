// Turns other systems' files into a trace. Everything here throws `trace::Error`.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/common/input/file.hpp"
#include "formats/common/input/source.hpp"
#include "telltale/writer.hpp"

namespace telltale::import {

/// How much of a file is enough to recognise it.
constexpr std::size_t head_size = std::size_t{64} << 10;

struct Options {
  std::optional<double> clock_rate = {};  ///< Ticks a second in an MPS log; estimated if not given.
  /// Given to follow a growing file. All that has been read is flushed before each call.
  Wait wait = {};
  /// Told, a line at a time, what was assumed or estimated.
  std::function<void(std::string_view)> note = {};
};

struct Format {
  std::string_view name;
  std::string_view description;
  /// `head` is the first `head_size` bytes or more, unwrapped. A version that cannot be read is
  /// still recognised, so that `read` can refuse it by name.
  bool (*recognise)(const File& file, std::string_view head);
  /// Adds the file's processes to the writer.
  void (*read)(const File& file, const Options& options, trace::Writer& writer);
  /// For a format whose files come in sets: a key that is the same for every file of one set.
  std::string (*set_of)(const File& file) = nullptr;
  bool can_follow = false;
};

/// In the order in which they are tried.
std::span<const Format> formats();

const Format& named_format(std::string_view name);
/// Null if the content is of no known format.
const Format* recognise(const File& file);

/// One file, or one set, to be read.
struct Job {
  File file;
  const Format* format = nullptr;

  /// Does not close the writer.
  void run(const Options& options, trace::Writer& writer) const {
    format->read(file, options, writer);
  }
};

/// Gives each file its format: the one named, or with an empty name the one recognised. A set gets
/// one job, however many of its files are given.
std::vector<Job> plan(std::span<const File> files, std::string_view format_name = {});

}  // namespace telltale::import
