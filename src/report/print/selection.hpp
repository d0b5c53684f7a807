// Which types and streams the user asked for.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/options.hpp"
#include "telltale/reader.hpp"

namespace telltale::cli {

class Selection {
 public:
  void declare(Options& options);

  // `reader` may have grown since the last call.
  bool has_type(const trace::Reader& reader, trace::TypeId id);
  bool has_stream(const trace::Reader& reader, trace::StreamId id);

  /// Sets the filter's types and streams.
  void apply(const trace::Reader& reader, trace::Filter& filter);
  /// Warns of each pattern that has matched nothing so far.
  void warn_of_unmatched() const;

 private:
  struct Pattern {
    std::string text;
    bool matched = false;
  };

  [[nodiscard]] bool match_type(const trace::EventType& type);
  [[nodiscard]] bool match_stream(const trace::Stream& stream, trace::StreamId id);

  std::vector<Pattern> type_patterns_;
  std::vector<Pattern> stream_patterns_;
  std::vector<bool> types_;
  std::vector<bool> streams_;
};

}  // namespace telltale::cli
