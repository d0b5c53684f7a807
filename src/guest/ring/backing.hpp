#pragma once

#include "guest/format/bytes.hpp"

namespace telltale::ring {

/// A ring is a sparse file, and touching a page that its file system cannot supply is a SIGBUS. So
/// each part is reserved before it is first written, and only then made known to readers. This base
/// class stands for private memory, which needs no reserving.
class Backing {
 public:
  virtual bool reserve(format::Buffer /*part*/) { return true; }
};

}  // namespace telltale::ring
