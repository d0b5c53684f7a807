// An executable or library: how it is known again, and how to step out of its functions.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "control/observe/kernel/files.hpp"

struct Elf;
struct Dwarf;
struct Dwarf_CFI_s;

namespace telltale::control::observe {

/// An address, reckoned from a register or from the frame's base (DWARF's CFA).
struct Place {
  enum class From : std::uint8_t { nowhere, unchanged, base, sp, fp };

  From from = From::nowhere;
  bool indirect = false;  ///< The address is what is stored there.
  std::int64_t offset = 0;
};

struct FrameRule {
  Place base;  ///< The caller's stack pointer.
  Place return_address;
  Place fp;
  bool is_signal = false;  ///< The caller was interrupted, and made no call.
  /// Where the base is reckoned from the frame pointer: at least how far above the stack pointer
  /// that is.
  std::uint32_t least_size = 0;
};

/// Addresses are the file's. It is read and never mapped, since it may be cut short at any time.
class Binary {
 public:
  Binary(Descriptor file, const struct stat& facts);
  /// The kernel's vDSO, which is the same in every 64-bit process.
  Binary();
  Binary(const Binary&) = delete;
  Binary& operator=(const Binary&) = delete;
  ~Binary();

  [[nodiscard]] const std::string& build_id() const { return build_id_; }
  /// The bounds of all that it loads.
  [[nodiscard]] std::uint64_t start() const { return start_; }
  [[nodiscard]] std::uint64_t end() const { return end_; }
  /// Where the code that is mapped from this offset belongs.
  [[nodiscard]] std::optional<std::uint64_t> address_of(std::uint64_t offset) const;
  /// The address of a symbol that it defines for the dynamic linker.
  std::optional<std::uint64_t> exported(const char* name);
  [[nodiscard]] bool is_go() const;
  /// Null if it has no table for the address.
  const FrameRule* rule_at(std::uint64_t address);

 private:
  struct Segment {
    std::uint64_t offset;
    std::uint64_t size;
    std::uint64_t address;
  };

  void read_headers();
  std::optional<FrameRule> find_rule(std::uint64_t address);
  std::uint32_t least_frame_size(Dwarf_CFI_s* table, std::uint64_t address) const;

  Descriptor file_;
  std::vector<char> image_;
  Elf* elf_ = nullptr;
  Dwarf_CFI_s* unwind_table_ = nullptr;
  /// Go and hand-written code have a table only among the debug sections.
  std::optional<Dwarf*> debug_;
  std::string build_id_;
  std::uint64_t start_ = UINT64_MAX;
  std::uint64_t end_ = 0;
  std::vector<Segment> code_;
  std::unordered_map<std::uint64_t, std::optional<FrameRule>> rules_;
  std::map<std::string, std::optional<std::uint64_t>> exports_;  ///< Those that were asked for.
};

/// Each file is read once, however many processes run it.
class Binaries {
 public:
  /// Null if it is no regular file or cannot be read.
  std::shared_ptr<Binary> open(const std::string& path);
  std::shared_ptr<Binary> vdso();

 private:
  std::map<std::tuple<dev_t, ino_t, Time>, std::shared_ptr<Binary>> files_;
  std::shared_ptr<Binary> vdso_;
};

}  // namespace telltale::control::observe
