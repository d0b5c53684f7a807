#include "formats/charm/file_set.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "formats/common/input/words.hpp"
#include "telltale/model.hpp"

namespace telltale::import::charm {
namespace {

namespace fs = std::filesystem;

bool take_suffix(std::string_view& name, std::string_view suffix) {
  if (!name.ends_with(suffix)) return false;
  name.remove_suffix(suffix.size());
  return true;
}

std::string_view plain_name(std::string_view name) {
  if (!take_suffix(name, ".gz")) take_suffix(name, ".zst");
  return name;
}

/// Takes `.PART` off the end, and returns PART.
std::string_view take_last_part(std::string_view& name) {
  const std::size_t dot = name.rfind('.');
  if (dot == std::string_view::npos) return {};
  const std::string_view part = name.substr(dot + 1);
  name = name.substr(0, dot);
  return part;
}

struct LogName {
  std::string_view base;
  std::int32_t processor = 0;
  std::string_view language;
};

std::optional<LogName> parse_log_name(std::string_view name, Flavour flavour) {
  LogName log{.base = plain_name(name), .language = {}};
  if (!take_suffix(log.base, ".log")) return std::nullopt;
  if (flavour == Flavour::tracecore) log.language = take_last_part(log.base);
  // A number in the place of a language is a Projections log whose base ends in a number.
  if (Words(log.language).decimal(log.processor)) return std::nullopt;
  Words number(take_last_part(log.base));
  if (!number.decimal(log.processor) || !number.empty() || log.processor < 0) return std::nullopt;
  return log;
}

/// Of a file and its compressed copy, the plain one is read.
void prefer_plain(File& chosen, const fs::path& path) {
  if (chosen.path.empty() || path.native().size() < chosen.path.size()) chosen = {path, path};
}

void add_folder(FileSet& set, const fs::path& folder, const std::string& stem, Flavour flavour) {
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(folder.empty() ? "." : folder, error)) {
    const std::string name = entry.path().filename();
    if (!name.starts_with(stem)) continue;
    const std::string_view ending =
        plain_name(name).substr(std::min(stem.size(), plain_name(name).size()));
    const std::optional<LogName> log = parse_log_name(name, flavour);
    if (ending.starts_with(".projdir.") && entry.is_directory(error) && !entry.is_symlink(error)) {
      add_folder(set, folder / name, stem, flavour);
    } else if (!entry.is_regular_file(error)) {
      continue;
    } else if (ending == ".ptc" || ending == ".sts") {
      std::optional<File>& file = ending == ".ptc" ? set.ptc : set.sts;
      prefer_plain(file ? *file : file.emplace(), folder / name);
    } else if (log && log->base == stem) {
      prefer_plain(set.logs[log->processor][std::string(log->language)], folder / name);
    }
  }
}

}  // namespace

bool has_suffix(const File& file, std::string_view suffix) {
  return plain_name(file.name).ends_with(suffix);
}

std::optional<std::string> base_of(const File& member, Flavour flavour) {
  if (member.temporary) return std::nullopt;
  std::string_view name = plain_name(member.name);
  for (const char* suffix : {".ptc", ".sum.sts", ".sts", ".projrc"}) {
    if (take_suffix(name, suffix)) return std::string(name);
  }
  const std::optional<LogName> log = parse_log_name(name, flavour);
  if (!log) return std::nullopt;
  const fs::path base = log->base;
  const fs::path folder = fs::absolute(member.name).lexically_normal().parent_path();
  if (folder.filename().native().starts_with(base.filename().native() + ".projdir.")) {
    return (base.parent_path() / ".." / base.filename()).lexically_normal();
  }
  return base;
}

std::string key_of(const File& member, Flavour flavour) {
  std::error_code ignored;
  const std::optional<std::string> base = base_of(member, flavour);
  const fs::path stem = fs::absolute(base.value_or(member.path));
  return fmt::format("{} {}/{}", static_cast<int>(flavour),
                     fs::weakly_canonical(stem.parent_path(), ignored).native(),
                     stem.filename().native());
}

FileSet find_set(const std::string& base, Flavour flavour) {
  FileSet set{base, {}, {}, {}};
  add_folder(set, fs::path(base).parent_path(), fs::path(base).filename(), flavour);
  return set;
}

}  // namespace telltale::import::charm
