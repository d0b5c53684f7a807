// Choosing the trace's name and taking hold of it.
#pragma once

#include "guest/recorder/config.hpp"

namespace telltale::recorder {

/// The byte of a trace that its writer holds locked.
constexpr int trace_lock = 0;

ring::Path absolute(const Config& config, std::string_view path);
/// The absolute path, with %p, %h, %r and %% replaced.
ring::Path wanted_trace_path(const Config& config);
/// NAME.WORD-000001.tell for NAME.tell.
ring::Path numbered_path(std::string_view trace, std::string_view word, std::uint64_t number);

/// Renames to PATH.1, PATH.2 and so on, which reading a folder passes over.
bool move_aside(const char* path);

/// Opens an empty, locked trace at `path` or, if a live recording holds that, at NAME.PID.tell, and
/// leaves its name in `path`. An earlier trace is moved aside. Sets errno on failure.
ring::Descriptor claim_trace(ring::Path& path, const Config& config);

/// What %r gives, in place of the launcher's word.
void set_rank(std::string_view rank);

}  // namespace telltale::recorder
