#include "guest/recorder/stacks/frame_rule.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "guest/format/bytes.hpp"
#include "telltale/detail/platform.h"

namespace telltale::recorder {
namespace {

// The names are DWARF's, less DW_CFA_. The first three carry an operand in their low six bits.
enum class Cfa : std::uint8_t {
  advance_loc = 0x40,
  offset = 0x80,
  restore = 0xc0,
  nop = 0x00,
  advance_loc1 = 0x02,
  advance_loc2 = 0x03,
  advance_loc4 = 0x04,
  offset_extended = 0x05,
  restore_extended = 0x06,
  undefined = 0x07,
  same_value = 0x08,
  in_register = 0x09,
  remember_state = 0x0a,
  restore_state = 0x0b,
  def_cfa = 0x0c,
  def_cfa_register = 0x0d,
  def_cfa_offset = 0x0e,
  def_cfa_expression = 0x0f,
  expression = 0x10,
  offset_extended_sf = 0x11,
  def_cfa_sf = 0x12,
  def_cfa_offset_sf = 0x13,
  val_expression = 0x16,
  negate_ra_state = 0x2d,
  args_size = 0x2e,
};

class TableReader : public format::ByteReader {
 public:
  using ByteReader::ByteReader;

  /// A CIE or an FDE, after its length.
  static TableReader of_record(const std::uint8_t* record) {
    const auto size = format::load<std::uint32_t>(record);
    return TableReader({record + 4, size == ~0U ? 0 : size});
  }

  std::uint64_t fixed(std::size_t size) {
    std::uint64_t value = 0;
    const format::Bytes bytes = raw(size);
    std::copy(bytes.begin(), bytes.end(), reinterpret_cast<std::uint8_t*>(&value));
    return value;
  }

  std::int64_t sleb128() {
    const std::size_t before = rest().size();
    const std::uint64_t bits = number();
    const std::size_t used = 7 * (before - rest().size());
    if (used == 0 || used >= 64) return static_cast<std::int64_t>(bits);
    return static_cast<std::int64_t>(bits << (64 - used)) >> (64 - used);
  }

  /// The bits of a pointer in one of the DW_EH_PE encodings.
  std::uint64_t encoded(std::uint8_t encoding) {
    const unsigned width = encoding & 7U;
    return width == 1 ? number() : fixed(width == 2 ? 2 : width == 3 ? 4 : 8);
  }
};

struct CommonEntry {
  std::uint64_t code_unit = 1;
  std::int64_t data_unit = 1;
  std::uint64_t return_register = 0;
  std::uint8_t pointer_encoding = 0;
  bool augmented = false;
  format::Bytes instructions;
};

/// Nothing for a signal frame, or for what this does not know.
std::optional<CommonEntry> read_common_entry(const std::uint8_t* record) {
  TableReader in = TableReader::of_record(record);
  in.fixed(4);
  const std::uint8_t version = in.byte();
  const std::uint8_t* letters = in.rest().data();
  while (in.byte() != 0) {
  }
  CommonEntry entry;
  entry.code_unit = in.number();
  entry.data_unit = in.sleb128();
  entry.return_register = version == 1 ? in.byte() : in.number();
  if (!in.ok() || (*letters != 0 && *letters != 'z')) return {};
  entry.augmented = *letters == 'z';
  TableReader data(entry.augmented ? in.raw(in.number()) : format::Bytes{});
  for (; *letters != 0; ++letters) {
    if (*letters == 'R') entry.pointer_encoding = data.byte();
    if (*letters == 'P') data.encoded(data.byte());
    if (*letters == 'L') data.byte();
    if (*letters == 'S') return {};
  }
  entry.instructions = in.rest();
  return entry;
}

/// Runs call frame instructions for the base, the frame pointer and the return address.
class RuleMachine {
 public:
  explicit RuleMachine(const CommonEntry& common) : common_(common) {}

  FrameRule rule_at(format::Bytes instructions, std::uint64_t code_offset) {
    bool ok = run(common_.instructions, code_offset);
    initial_ = row_;
    ok = ok && run(instructions, code_offset);
    const auto fits = [](std::int64_t bytes) {
      return bytes % 8 == 0 && bytes > -(1 << 22) && bytes < (1 << 22);
    };
    const bool from_fp = row_.base_register == TELLTALE_DWARF_FP;
    if (!ok || (!from_fp && row_.base_register != TELLTALE_DWARF_SP) || !fits(row_.base_offset) ||
        !fits(row_.return_offset) || !fits(row_.fp_offset)) {
      return {};
    }
    return {row_.base_offset / 8, row_.return_offset / 8, row_.fp_offset / 8, from_fp};
  }

 private:
  static constexpr std::int64_t unknown = 1;  // Not a whole word, so no rule can hold it.

  struct Row {
    std::uint64_t base_register = ~0U;
    std::int64_t base_offset = 0;
    std::int64_t return_offset = 0;
    std::int64_t fp_offset = 0;
  };

  bool run(format::Bytes instructions, std::uint64_t code_offset) {
    TableReader in(instructions);
    while (!in.rest().empty() && location_ <= code_offset) step(in);
    return in.ok();
  }

  std::int64_t& saved(Row& row, std::uint64_t number) {
    if (number == common_.return_register) return row.return_offset;
    return number == TELLTALE_DWARF_FP ? row.fp_offset : ignored_;
  }
  void restore(std::uint64_t number) { saved(row_, number) = saved(initial_, number); }
  void advance(std::uint64_t units) { location_ += units * common_.code_unit; }

  // clang-format off
  void step(TableReader& in) {
    const std::uint8_t code = in.byte();
    const std::uint8_t low = code & 0x3fU;
    const auto plain = [&] { return static_cast<std::int64_t>(in.number()); };
    const auto target = [&]() -> std::int64_t& { return saved(row_, in.number()); };
    const std::int64_t unit = common_.data_unit;
    switch (static_cast<Cfa>(code == low ? code : code - low)) {
      case Cfa::nop: case Cfa::negate_ra_state: break;
      case Cfa::args_size: in.number(); break;
      case Cfa::advance_loc: advance(low); break;
      case Cfa::advance_loc1: advance(in.fixed(1)); break;
      case Cfa::advance_loc2: advance(in.fixed(2)); break;
      case Cfa::advance_loc4: advance(in.fixed(4)); break;
      case Cfa::offset: saved(row_, low) = plain() * unit; break;
      case Cfa::offset_extended: { auto& slot = target(); slot = plain() * unit; break; }
      case Cfa::offset_extended_sf: { auto& slot = target(); slot = in.sleb128() * unit; break; }
      case Cfa::restore: restore(low); break;
      case Cfa::restore_extended: restore(in.number()); break;
      case Cfa::undefined: case Cfa::same_value: target() = 0; break;
      case Cfa::in_register: target() = unknown; in.number(); break;
      case Cfa::expression: case Cfa::val_expression: target() = unknown; in.text(); break;
      case Cfa::def_cfa: row_.base_register = in.number(); row_.base_offset = plain(); break;
      case Cfa::def_cfa_sf: row_.base_register = in.number(); [[fallthrough]];
      case Cfa::def_cfa_offset_sf: row_.base_offset = in.sleb128() * unit; break;
      case Cfa::def_cfa_register: row_.base_register = in.number(); break;
      case Cfa::def_cfa_offset: row_.base_offset = plain(); break;
      case Cfa::def_cfa_expression: row_.base_register = ~0U; in.text(); break;
      case Cfa::remember_state:
        if (depth_ == remembered_.size()) in.fail(); else remembered_[depth_++] = row_;
        break;
      case Cfa::restore_state:
        if (depth_ == 0) in.fail(); else row_ = remembered_[--depth_];
        break;
      default: in.fail();
    }
  }
  // clang-format on

  const CommonEntry& common_;
  std::uint64_t location_ = 0;
  Row row_;
  Row initial_;
  std::array<Row, 4> remembered_;
  std::size_t depth_ = 0;
  std::int64_t ignored_ = 0;
};

}  // namespace

std::size_t list_frame_records(format::Bytes section, UnwindIndex::Entry* entries) {
  constexpr std::uint8_t relative_four_bytes = 0x1b;
  std::size_t count = 0;
  // A record is its size, the distance back to its CIE, and then where its function starts.
  for (std::size_t at = 0, size = 0; at + 12 <= section.size(); at += 4 + size) {
    size = format::load<std::uint32_t>(&section[at]);
    const auto common_distance = format::load<std::uint32_t>(&section[at + 4]);
    if (size < 8 || size > section.size() - at - 4 || common_distance > at + 4) break;
    if (common_distance == 0) continue;
    const std::optional<CommonEntry> common = read_common_entry(&section[at + 4 - common_distance]);
    if (!common || common->pointer_encoding != relative_four_bytes) continue;
    const auto record = static_cast<std::int32_t>(at);
    entries[count++] = {record + 8 + format::load<std::int32_t>(&section[at + 8]), record};
  }
  return count;
}

FrameRule find_frame_rule(const UnwindIndex& index, std::uintptr_t pc) {
  const auto sought = static_cast<std::int64_t>(pc - reinterpret_cast<std::uintptr_t>(index.base));
  auto entry = std::partition_point(index.entries.begin(), index.entries.end(),
                                    [&](const auto& one) { return one.function <= sought; });
  if (entry == index.entries.begin()) return {};
  --entry;

  const std::uint8_t* record = index.base + entry->record;
  TableReader in = TableReader::of_record(record);
  const std::uint64_t common_distance = in.fixed(4);
  if (common_distance == 0) return {};
  const std::optional<CommonEntry> common = read_common_entry(record + 4 - common_distance);
  if (!common) return {};
  in.encoded(common->pointer_encoding);
  const std::uint64_t code_size = in.encoded(common->pointer_encoding);
  if (common->augmented) in.text();
  const auto code_offset = static_cast<std::uint64_t>(sought - entry->function);
  if (!in.ok() || code_offset >= code_size) return {};
  return RuleMachine(*common).rule_at(in.rest(), code_offset);
}

}  // namespace telltale::recorder
