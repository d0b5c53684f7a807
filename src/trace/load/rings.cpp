#include "trace/load/rings.hpp"

#include <filesystem>
#include <system_error>

#include "guest/ring/layout.hpp"
#include "guest/ring/trace_file.hpp"
#include "trace/load/catalogue.hpp"

namespace telltale::trace {
namespace {

namespace fs = std::filesystem;

class MemorySink final : public ring::ExportSink {
 public:
  explicit MemorySink(const RingRequest& request) : request_(request) {}

  bool write(format::Bytes block) override {
    // The exporter is built without exceptions, so none may pass through it.
    try {
      bytes.insert(bytes.end(), block.begin(), block.end());
      return true;
    } catch (const std::bad_alloc&) {
      return false;
    }
  }
  bool wants(std::uint64_t stream, std::uint64_t end) override {
    return !request_.wants || request_.wants(stream, end);
  }

  std::vector<std::uint8_t> bytes;

 private:
  const RingRequest& request_;
};

std::string ring_path_in(const StoredBlock& block) {
  std::string path;
  if (block.frame.kind != format::BlockKind::catalogue) return path;
  for_each_entry(block.body(), [&](format::EntryTag tag, format::Bytes payload) {
    const auto process = tag == format::EntryTag::process
                             ? format::parse_record<format::ProcessEntry>(payload)
                             : std::nullopt;
    if (process) path = process->ring_path;
  });
  return path;
}

std::shared_ptr<ring::File> open_ring(const fs::path& path, std::uint64_t recording) {
  std::error_code error;
  // The name comes from a file, and to open a device or a pipe can have effects of its own.
  if (!fs::is_regular_file(fs::symlink_status(path, error))) return nullptr;
  auto file =
      std::make_shared<ring::File>(path.c_str(), ring::File::Access::read, ring::File::Owner::any);
  const std::optional<ring::View>& view = file->view();
  return view && view->recording() == recording ? file : nullptr;
}

struct FoundRing {
  std::shared_ptr<ring::File> file;
  fs::path path;
};

FoundRing look_for_ring(const Source& trace, FileWalk& walk) {
  const auto first = walk.block_at(0);
  const fs::path named = first ? ring_path_in(*first) : "";
  if (!first || named.empty()) return {};
  const std::uint64_t recording = first->frame.recording;
  const char* const path = trace.path().c_str();
  auto file = open_ring(named, recording);
  if (file && file->view().value().drains_into(path)) return {file, named};
  // A snapshot or a rotated file is of the same recording, but the ring does not go on from it.
  if (ring::ending_of(ring::open_file(path, O_RDONLY).get()) == format::Ending::excerpt) return {};
  // With the original nowhere, this is no mere copy: it was moved to another file system.
  if (file && !file->view().value().has_trace_in_place()) return {file, named};
  // The two may have been moved together, or be seen from outside their container.
  std::error_code error;
  const fs::path beside = fs::canonical(trace.path(), error).parent_path() / named.filename();
  return {error ? nullptr : open_ring(beside, recording), beside};
}

RingContents export_view(const ring::File& file, std::string name, const RingRequest& request) {
  const std::optional<ring::View>& view = file.view();
  if (!view) {
    throw Error(name + ": " +
                (file.error() == EINVAL ? "a damaged ring, or one of another version of Telltale"
                                        : std::generic_category().message(file.error())));
  }
  const bool alive = file.alive();
  MemorySink sink(request);
  const ring::Exported exported = ring::export_ring(*view, sink, request.options);
  return {std::make_unique<Source>(std::move(sink.bytes), std::move(name)),
          view->recording(),
          exported.close,
          exported.catalogue_end,
          alive,
          exported.ok};
}

}  // namespace

std::string ring_named_by(const std::string& path) try {
  const Source source(path, path);
  std::vector<std::uint8_t> buffer;
  FileWalk walk(source, buffer);
  const auto first = walk.block_at(0);
  return first ? ring_path_in(*first) : "";
} catch (const Error&) {
  return "";
}

std::shared_ptr<ring::File> find_ring(const Source& trace, FileWalk& walk) {
  return look_for_ring(trace, walk).file;
}

std::optional<std::string> find_ring_of(const std::string& path) try {
  const Source source(path, path);
  std::vector<std::uint8_t> buffer;
  FileWalk walk(source, buffer);
  const FoundRing found = look_for_ring(source, walk);
  return found.file ? std::optional(found.path.string()) : std::nullopt;
} catch (const Error&) {
  return std::nullopt;
}

RingContents read_ring(const ring::File& file, const std::string& trace_name,
                       const RingRequest& request) {
  return export_view(file, trace_name + " (its ring)", request);
}

bool starts_like_ring(format::Bytes bytes) {
  return bytes.size() >= sizeof ring::ring_magic &&
         format::load<std::uint64_t>(bytes.data()) == ring::ring_magic;
}

bool is_ring(const Source& source) {
  std::array<std::uint8_t, sizeof ring::ring_magic> start{};
  return starts_like_ring(source.read(0, start));
}

RingContents read_ring_alone(const Input& input) {
  std::error_code error;
  const fs::path real = fs::canonical(input.path, error);
  if (error) throw Error(input.name + ": " + error.message());
  return export_view(ring::File(real.c_str()), input.name, {{.excerpt = true}});
}

}  // namespace telltale::trace
