#pragma once

#include "guest/ring/layout_cache.hpp"
#include "guest/ring/workspace.hpp"

namespace telltale::recorder {

/// A Workspace and a LayoutCache for one thread, for a while. The first few stay mapped; when more
/// threads than that drain at once, the rest map their own, so that none waits. Use under a Shield.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  [[nodiscard]] bool ok() const { return !memory_.empty(); }
  [[nodiscard]] ring::Workspace workspace() const {
    return ring::Workspace(memory_.subspan(layouts_size));
  }
  [[nodiscard]] ring::LayoutCache& layouts() const {
    return *reinterpret_cast<ring::LayoutCache*>(memory_.data());
  }

 private:
  static constexpr std::size_t layouts_size = format::round_up(sizeof(ring::LayoutCache), 64);
  static std::size_t size() { return layouts_size + ring::Workspace::size(); }

  format::Buffer memory_;
};

}  // namespace telltale::recorder
