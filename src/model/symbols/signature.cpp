#include "model/symbols/signature.hpp"

#include <dwarf.h>

#include <optional>

namespace telltale::model {
namespace {

/// Without typedefs and qualifiers. Nothing for void.
std::optional<Dwarf_Die> plain_type_of(Dwarf_Die& typed) {
  Dwarf_Attribute attribute;
  Dwarf_Die type;
  if (dwarf_formref_die(dwarf_attr_integrate(&typed, DW_AT_type, &attribute), &type) == nullptr ||
      dwarf_peel_type(&type, &type) != 0) {
    return {};
  }
  return type;
}

bool is_pointer(std::optional<Dwarf_Die>& type) {
  return type && dwarf_tag(&*type) == DW_TAG_pointer_type;
}

bool points_to_raw_memory(std::optional<Dwarf_Die> type) {
  if (!is_pointer(type)) return false;
  std::optional<Dwarf_Die> target = plain_type_of(*type);
  return !target || (dwarf_tag(&*target) != DW_TAG_structure_type && dwarf_bytesize(&*target) == 1);
}

bool could_be_a_size(std::optional<Dwarf_Die>& type) {
  return type && dwarf_tag(&*type) == DW_TAG_base_type && dwarf_bytesize(&*type) >= 4;
}

}  // namespace

Yield yield_of(Dwarf_Die function) {
  // An optimised copy may have lost parameters. Link-time optimisation adds a second step.
  Dwarf_Attribute attribute;
  for (int step = 0; step < 4; ++step) {
    if (dwarf_attr(&function, DW_AT_abstract_origin, &attribute) == nullptr) break;
    if (dwarf_formref_die(&attribute, &function) == nullptr) return Yield::unknown;
  }
  bool has_parameters = false;
  bool takes_size = false;
  bool sets_pointer = false;
  Dwarf_Die child;
  for (int end = dwarf_child(&function, &child); end == 0; end = dwarf_siblingof(&child, &child)) {
    if (dwarf_tag(&child) != DW_TAG_formal_parameter) continue;
    std::optional<Dwarf_Die> type = plain_type_of(child);
    has_parameters = true;
    takes_size = takes_size || could_be_a_size(type);
    sets_pointer = sets_pointer || (is_pointer(type) && points_to_raw_memory(plain_type_of(*type)));
  }
  const std::optional<Dwarf_Die> result = plain_type_of(function);
  // This is also how every function looks in a build with -g1.
  if (!result && !has_parameters) return Yield::unknown;
  if (points_to_raw_memory(result)) return takes_size ? Yield::raw_memory : Yield::maybe;
  return sets_pointer && takes_size ? Yield::maybe : Yield::other;
}

}  // namespace telltale::model
