#pragma once

#include "guest/format/catalogue_builder.hpp"
#include "guest/format/events_encoder.hpp"

namespace telltale::ring {

/// The memory for turning rows or entries into a block. Most of it is never touched.
class Workspace {
 public:
  static std::size_t size() {
    return format::max_chunk_size + std::max(format::encoder_scratch_size(format::max_chunk_size),
                                             format::CatalogueBuilder::buffer_size);
  }
  explicit Workspace(format::Buffer memory) : memory_(memory) {}

  [[nodiscard]] format::Buffer rows() const { return memory_.first(format::max_chunk_size); }
  /// For the encoder or a CatalogueBuilder, one at a time.
  [[nodiscard]] format::Buffer scratch() const { return memory_.subspan(format::max_chunk_size); }

 private:
  format::Buffer memory_;
};

}  // namespace telltale::ring
