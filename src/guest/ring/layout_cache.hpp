#pragma once

#include "guest/format/label_change.hpp"
#include "guest/ring/layout.hpp"

namespace telltale::ring {

/// The layouts of one ring's event types, in private memory: the encoder trusts them, so it is
/// never given any that lie in the ring. Zeroed memory is an empty cache.
class LayoutCache {
 public:
  /// With every type that the ring has defined so far.
  const format::Layouts& of(const Ring& ring) {
    if (recording_ != ring.recording()) {
      std::fill_n(layouts_.begin(), highest_id_ + 1, format::Layout{});
      recording_ = ring.recording();
      catalogue_read_ = highest_id_ = 0;
    }
    layouts_[format::label_type_id] = format::label_layout();
    catalogue_read_ = ring.catalogue().walk(catalogue_read_, [this](const EntryLog::Entry& entry) {
      if (entry.tag == format::EntryTag::type) learn(entry.payload);
      return true;
    });
    return layouts_;
  }

 private:
  void learn(format::Bytes payload) {
    format::ByteReader in(payload);
    const auto type = format::get_record<format::TypeEntry>(in);
    const format::Layout layout = format::get_layout(type, in);
    if (!layout.defined || type.id == format::label_type_id) return;
    layouts_[type.id] = layout;
    highest_id_ = std::max(highest_id_, type.id);
  }

  std::uint64_t recording_;
  std::uint64_t catalogue_read_;
  std::uint64_t highest_id_;
  format::Layouts layouts_;
};

}  // namespace telltale::ring
