// Writes a small flight recording, byte by byte.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace telltale::test {

class JfrMaker {
 public:
  static constexpr std::int64_t wall_start = 1'700'000'000'000'000'000;

  /// A tick is 2 ns.
  explicit JfrMaker(std::int64_t start_ticks = 0) : start_ticks_(start_ticks) {
    for (const char* name :
         {"long", "int", "boolean", "double", "java.lang.String", "jdk.jfr.Timespan"}) {
      define(name, {});
    }
    define("java.lang.Thread", {"java.lang.String osName", "long osThreadId",
                                "java.lang.String javaName", "long javaThreadId"});
    define("java.lang.Class", {"java.lang.String name"});
    define("jdk.types.Method", {"*java.lang.Class type", "java.lang.String name"});
    define("jdk.types.StackFrame", {"*jdk.types.Method method", "int lineNumber"});
    define("jdk.types.StackTrace", {"boolean truncated", "jdk.types.StackFrame []frames"});
    constant("java.lang.Thread", 1, text("java") + numbers({77}) + text("main") + numbers({1}));
    constant("java.lang.Class", 1, text("app/Shop"));
    constant("jdk.types.Method", 1, numbers({1}) + text("sell"));
    constant("jdk.types.Method", 2, numbers({1}) + text("main"));
    constant("jdk.types.StackTrace", 1, numbers({0, 2, 1, 10, 2, 20}));
  }

  static std::string numbers(std::initializer_list<std::uint64_t> values) {
    std::string bytes;
    for (std::uint64_t value : values) {
      for (int i = 0; i < 8 && value >= 128; ++i, value >>= 7) {
        bytes += static_cast<char>(value | 128);
      }
      bytes += static_cast<char>(value);
    }
    return bytes;
  }
  static std::string text(std::string_view utf8) {
    return numbers({3, utf8.size()}) + std::string(utf8);
  }

  /// Each field is `TYPE NAME`. `*TYPE` is a constant's key, `[]NAME` an array, and `~NAME` a span
  /// of ticks.
  void define(const std::string& name, const std::vector<std::string>& fields, bool event = false) {
    std::vector<std::string> children;
    children.reserve(fields.size());
    for (const std::string& field : fields) children.push_back(field_element(field));
    classes_.push_back(element("class",
                               {{"name", name},
                                {"id", std::to_string(id(name))},
                                {"superType", event ? "jdk.jfr.Event" : ""}},
                               children));
  }
  /// With a start, a duration, a thread and a stack before `fields`.
  void define_event(const std::string& name, std::vector<std::string> fields) {
    fields.insert(fields.begin(),
                  {"long startTime", "long ~duration", "*java.lang.Thread eventThread",
                   "*jdk.types.StackTrace stackTrace"});
    define(name, fields, true);
  }
  void constant(const std::string& type, std::uint64_t key, const std::string& value) {
    constants_ += record(1, numbers({0, 0, 0, 0, 1, id(type), 1, key}) + value);
  }
  void event(const std::string& type, std::uint64_t ticks, std::uint64_t duration,
             const std::string& values = {}) {
    events_ += record(id(type), numbers({ticks, duration, 1, 1}) + values);
  }
  std::uint64_t id(const std::string& type) {
    return ids_.try_emplace(type, ids_.size() + 2).first->second;
  }

  /// It lasts 1,000 ticks.
  std::string chunk() {
    const std::string root = element("root", {}, {element("metadata", {}, classes_)});
    std::string metadata = numbers({0, 0, 1, strings_.size()});
    for (const std::string& each : strings_) metadata += text(each);
    const std::string body = record(0, metadata + root) + constants_ + events_;
    std::string header("FLR\0\0\2\0\1", 8);
    for (const std::int64_t word : std::initializer_list<std::int64_t>{
             static_cast<std::int64_t>(68 + body.size()), 0, 68, wall_start + 2 * start_ticks_,
             2000, start_ticks_, 500'000'000}) {
      for (int shift = 56; shift >= 0; shift -= 8) header += static_cast<char>(word >> shift);
    }
    return header + std::string("\0\0\0\1", 4) + body;
  }

 private:
  /// The JVM pads a size to four bytes.
  static std::string record(std::uint64_t type, const std::string& body) {
    const std::string rest = numbers({type}) + body;
    const std::size_t size = rest.size() + 4;
    return std::string{static_cast<char>(size | 128), static_cast<char>(size >> 7 | 128),
                       static_cast<char>(size >> 14 | 128), '\0'} +
           rest;
  }

  std::string field_element(const std::string& field) {
    const std::string type = field.substr(0, field.find(' '));
    const std::string name = field.substr(type.size() + 1);
    std::vector<std::string> annotations;
    if (name[0] == '~') {
      annotations.push_back(
          element("annotation",
                  {{"class", std::to_string(id("jdk.jfr.Timespan"))}, {"value", "TICKS"}}, {}));
    }
    return element("field",
                   {{"name", name.substr(name.find_first_not_of("~[]"))},
                    {"class", std::to_string(id(type.substr(type[0] == '*' ? 1 : 0)))},
                    {"constantPool", type[0] == '*' ? "true" : "false"},
                    {"dimension", name[0] == '[' ? "1" : "0"}},
                   annotations);
  }

  std::string element(const std::string& name, const std::map<std::string, std::string>& attributes,
                      const std::vector<std::string>& children) {
    const auto index = [&](const std::string& string) {
      strings_.push_back(string);
      return strings_.size() - 1;
    };
    std::string bytes = numbers({index(name), attributes.size()});
    for (const auto& [key, value] : attributes) bytes += numbers({index(key), index(value)});
    bytes += numbers({children.size()});
    for (const std::string& child : children) bytes += child;
    return bytes;
  }

  std::int64_t start_ticks_;
  std::map<std::string, std::uint64_t> ids_;
  std::vector<std::string> strings_;
  std::vector<std::string> classes_;
  std::string constants_;
  std::string events_;
};

/// A full collection at 100 ticks after `start`, with a safepoint around it, and one sample.
inline JfrMaker jfr_with_collection(std::int64_t start = 0) {
  using M = JfrMaker;
  JfrMaker made(start);
  const auto at = [&](std::uint64_t ticks) { return start + ticks; };
  made.define("jdk.types.VirtualSpace", {"long committedSize"});
  made.define_event("jdk.GarbageCollection",
                    {"int gcId", "java.lang.String name", "java.lang.String cause"});
  made.define_event("jdk.GCPhasePause", {"int gcId", "java.lang.String name"});
  made.define_event("jdk.GCHeapSummary", {"int gcId", "java.lang.String when",
                                          "jdk.types.VirtualSpace heapSpace", "long heapUsed"});
  made.define_event("jdk.SafepointBegin", {"long safepointId"});
  made.define_event("jdk.SafepointEnd", {"long safepointId"});
  made.define_event("jdk.ExecutionSample", {});
  made.define_event("jdk.ActiveSetting",
                    {"long id", "java.lang.String name", "java.lang.String value"});
  made.event("jdk.SafepointEnd", at(150), 5, M::numbers({9}));
  made.event("jdk.GarbageCollection", at(100), 50,
             M::numbers({4}) + M::text("G1Full") + M::text("System.gc()"));
  made.event("jdk.GCHeapSummary", at(150), 0,
             M::numbers({4}) + M::text("After GC") + M::numbers({4096, 300}));
  made.event("jdk.GCHeapSummary", at(100), 0,
             M::numbers({4}) + M::text("Before GC") + M::numbers({4096, 900}));
  made.event("jdk.GCPhasePause", at(100), 50, M::numbers({4}) + M::text("GC Pause"));
  made.event("jdk.SafepointBegin", at(90), 8, M::numbers({9}));
  made.event("jdk.ExecutionSample", at(20), 0);
  made.event("jdk.ActiveSetting", at(0), 0,
             M::numbers({made.id("jdk.ExecutionSample")}) + M::text("period") + M::text("10 ms"));
  return made;
}

}  // namespace telltale::test
