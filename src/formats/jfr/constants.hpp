// One chunk's constants: threads, stacks, methods, names. Each is decoded when it is first used.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "formats/common/output.hpp"
#include "formats/jfr/metadata.hpp"

namespace telltale::import::jfr {

/// An integer, or the bits of a real number, as wide as its sort.
std::uint64_t read_number(Bytes& in, const Member& member);

/// Functions throw `Malformed`. A key that the chunk does not define stands for nothing.
class Constants {
 public:
  struct Thread {
    std::string name;
    std::int64_t kernel_id = 0;
    std::int64_t java_id = 0;
  };

  Constants(const Classes& classes, trace::Writer& writer) : classes_(classes), out_{writer} {}

  /// A checkpoint record, after its size and type. It must outlive this.
  void add(Bytes in);

  /// Takes a member's value, whatever it is, and gives the text that best stands for it.
  std::string text(Bytes& in, const Member& member, int depth = 0);
  const std::string& text(const Class& type, std::uint64_t key, int depth = 0);
  std::uint32_t symbol(const Class& type, std::uint64_t key);
  std::uint32_t stack(const Class& type, std::uint64_t key);
  Thread thread(const Class& type, std::uint64_t key);

 private:
  struct Constant {
    std::string_view bytes;
    std::optional<std::string> text = {};
    std::optional<std::uint32_t> symbol = {};
    std::optional<std::uint32_t> stack = {};
  };

  Constant* find(const Class& type, std::uint64_t key);
  std::string text_in_place(Bytes& in, const Class& type, int depth);

  const Classes& classes_;
  Output out_;
  std::unordered_map<const Class*, std::unordered_map<std::uint64_t, Constant>> pools_;
};

}  // namespace telltale::import::jfr
