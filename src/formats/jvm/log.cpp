// A JVM's unified log (-Xlog:gc), from a file, a rotated set or standard output.
#include <filesystem>
#include <optional>

#include "formats/common/import.hpp"
#include "formats/common/input/console.hpp"
#include "formats/common/input/lines.hpp"
#include "formats/jvm/log_run.hpp"
#include "formats/jvm/rotation.hpp"

namespace telltale::import::jvm {
namespace {

/// As -XX:+PrintGC wrote up to JDK 8.
bool is_legacy_log(std::string_view head) {
  return head.find(" secs]") != head.npos &&
         (head.find("[GC ") != head.npos || head.find("[Full GC ") != head.npos);
}

class LogImport {
 public:
  LogImport(const File& file, trace::Writer& writer) : file_(file), writer_(writer) {}

  void read() {
    Source source(file_);
    const std::string_view head = source.peek(head_size);
    shape_ = find_shape(head);
    if (!shape_ && is_legacy_log(head)) {
      throw trace::Error(file_.name +
                         ": logs of JDK 8 and earlier (-XX:+PrintGC) are not supported; JDK 9 and "
                         "later write the unified log, with -Xlog:gc*");
    }
    for (const File& member : rotated_set(file_)) read_member(member);
    if (!run_) throw trace::Error(file_.name + ": it has no line of a JVM's GC log");
    run_->warnings().skipped(unread_);
    run_->warnings().other_lines(other_);
    run_->finish();
  }

 private:
  void read_member(const File& member) {
    Lines lines(member);
    while (lines.next()) {
      const std::string_view text = console_.plain(lines.text());
      if (text.empty()) continue;
      std::optional<LogLine> line = shape_ ? find_line(text, *shape_) : std::nullopt;
      bool sound = true;
      if (!line && (line = find_any_line(text))) {
        // Only a JVM that has just started can have other decorations.
        sound = !shape_ || line->names_collector();
        if (sound) {
          end_run();
          shape_ = line->shape;
        }
      }
      if (!line && !is_end_of_pause(text)) {
        other_.add([&] { return lines.where(); });
      } else if (!line || !sound || !take(*line) || is_cut(lines, *line)) {
        unread_.add([&] { return lines.where() + ": a line is cut short, mixed or dropped"; });
      }
    }
    if (run_) run_->warnings().finish(lines.source());
  }

  static bool is_end_of_pause(std::string_view text) {
    return text.ends_with("ms") && text.find("M->") != text.npos && text.find("M) ") != text.npos;
  }

  static bool is_cut(const Lines& lines, const LogLine& line) {
    return !lines.terminated() && line.id && line.message.starts_with("Pause ") &&
           !line.message.ends_with("ms");
  }

  bool take(const LogLine& line) {
    if (run_ && run_->is_ended_by(line)) end_run();
    if (!run_) run_.emplace(writer_, file_.name, line);
    return run_->take(line);
  }

  void end_run() {
    if (run_) run_->finish();
    run_.reset();
  }

  const File& file_;
  trace::Writer& writer_;
  std::optional<LogLine::Shape> shape_;
  std::optional<LogRun> run_;
  ConsoleText console_;
  Tally unread_;
  Tally other_;
};

}  // namespace

extern const Format log_format{
    .name = "jdk-log",
    .description = "A JVM's unified GC log, from -Xlog:gc*",
    .recognise = [](const File&,
                    std::string_view head) { return find_shape(head) || is_legacy_log(head); },
    .read = [](const File& file, const Options&,
               trace::Writer& writer) { LogImport(file, writer).read(); },
    .set_of =
        [](const File& file) {
          const File oldest = rotated_set(file).front();
          return file.temporary ? file.path : std::filesystem::canonical(oldest.path).string();
        }};

}  // namespace telltale::import::jvm
