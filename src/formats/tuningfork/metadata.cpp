#include "formats/tuningfork/metadata.hpp"

#include <fmt/core.h>

#include <utility>

#include "formats/tuningfork/chunks.hpp"

namespace telltale::import::tuningfork {
namespace {

class MetadataReader {
 public:
  MetadataReader(const File& file, Warnings& warnings)
      : chunks_(file, &warnings), warnings_(warnings) {}

  Metadata read() {
    while (const std::optional<Chunk> chunk = chunks_.next()) {
      offset_ = chunk->body_offset;
      Body body(chunk->body);
      read_chunk(chunk->kind, body);
      if (!body.ok() && chunk->whole) {
        warnings_.damage(chunks_.where(offset_), "corrupt: the end of this chunk makes no sense");
      }
      check_limit(metadata_.feedlets.size(), Metadata::max_feedlets, "feedlets");
    }
    warnings_.skipped(unknown_);
    warnings_.finish(chunks_.source());
    return std::move(metadata_);
  }

 private:
  void read_chunk(ChunkKind kind, Body& body) {
    switch (kind) {
      case ChunkKind::properties:
        return repeat(body, [&] { read_property(body, metadata_.properties); });
      case ChunkKind::feedlets:
        return repeat(body, [&] { read_feedlet_operation(body); });
      case ChunkKind::type_space:
        return read_type_space(body);
      case ChunkKind::types:
        return repeat(body, [&] { read_type(body); });
      case ChunkKind::events:
        return glance_at_events(body);
      case ChunkKind::strings:
        return repeat(body, [&] { read_numbered_text(body, metadata_.strings); });
      case ChunkKind::heap_layout:
        return read_heap_layout(body);
    }
    unknown_.add([&] {
      return fmt::format("{}: skipped a chunk of the unknown kind {}", chunks_.where(offset_),
                         static_cast<std::int32_t>(kind));
    });
  }

  template <class Read>
  static void repeat(Body& body, Read read_one) {
    for (auto left = static_cast<std::uint32_t>(body.int32()); left > 0 && body.ok(); --left) {
      read_one();
    }
  }

  static void read_property(Body& body, Properties& properties) {
    const std::string key = body.text();
    std::string value = body.text();
    // The stand-alone library writes out its whole environment, which may hold secrets.
    if (body.ok() && !key.starts_with("environment.")) properties[key] = std::move(value);
  }

  static void read_numbered_text(Body& body, std::map<std::int32_t, std::string>& texts) {
    const std::int32_t number = body.int32();
    std::string text = body.text();
    if (body.ok()) texts[number] = std::move(text);
  }

  void read_feedlet_operation(Body& body) {
    constexpr std::int32_t create = 1;
    constexpr std::int32_t retire = 2;
    constexpr std::int32_t describe = 3;
    const std::int32_t operation = body.int32();
    const std::int32_t id = body.int32();
    if (!body.ok() || operation < create || operation > describe) return body.fail();
    Feedlet& feedlet = metadata_.feedlets[id];
    if (operation == retire) feedlet.retired = true;
    if (operation == describe) read_property(body, feedlet.properties);
  }

  void read_type_space(Body& body) {
    const std::string name = body.text();
    const std::int32_t version = body.int32();
    if (body.ok()) metadata_.type_spaces[name] = version;
  }

  void read_type(Body& body) {
    using enum trace::FieldType;
    const std::int32_t id = body.int32();
    TypeDefinition type{.name = body.text(), .description = body.text(), .attributes = {}};
    for (const trace::FieldType sort : {i32, i64, f64, string}) {
      const std::size_t count = static_cast<std::uint32_t>(body.int32());
      if (count > body.left() / 8) return body.fail();
      check_limit(type.attributes.size() + count, Metadata::max_attributes, "attributes in a type");
      type.attributes.insert(type.attributes.end(), count, {{}, {}, sort});
    }
    for (Attribute& attribute : type.attributes) {
      attribute.name = body.text();
      attribute.description = body.text();
    }
    if (!body.ok()) return;
    if (metadata_.types.try_emplace(id, type).first->second != type) {
      warnings_.damage(chunks_.where(offset_),
                       fmt::format("type {} is defined again, differently; the first holds", id));
    }
    check_limit(metadata_.types.size(), Metadata::max_types, "event types");
  }

  void glance_at_events(Body& body) {
    const std::int32_t feedlet = body.int32();
    body.int32();
    if (body.ok()) metadata_.feedlets.try_emplace(feedlet);
    if (body.left() >= 8 && !metadata_.first_ticks) metadata_.first_ticks = body.int64();
  }

  void read_heap_layout(Body& body) {
    HeapLayout heap;
    repeat(body, [&] { read_numbered_text(body, heap.spaces); });
    for (std::uint32_t* word : {&heap.page_size, &heap.start, &heap.end}) {
      *word = static_cast<std::uint32_t>(body.int32());
    }
    if (body.ok()) metadata_.heap = std::move(heap);
  }

  void check_limit(std::size_t count, std::size_t limit, std::string_view what) const {
    if (count <= limit) return;
    throw trace::Error(
        fmt::format("{}: over the limit of {} {}", chunks_.where(offset_), limit, what));
  }

  Chunks chunks_;
  Warnings& warnings_;
  Metadata metadata_;
  std::uint64_t offset_ = 0;
  Tally unknown_;
};

}  // namespace

Metadata read_metadata(const File& file, Warnings& warnings) {
  return MetadataReader(file, warnings).read();
}

}  // namespace telltale::import::tuningfork
