#include "model/symbols/demangle.hpp"

#define HAVE_DECL_BASENAME 1  // Or libiberty.h declares it again, differently.
#include <libiberty/demangle.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

namespace telltale::model {
namespace {

using MallocedText = std::unique_ptr<char, decltype(&std::free)>;

/// Not every dot starts a suffix: Go's names and Rust's older scheme have them too.
std::string_view without_suffixes(std::string_view symbol) {
  std::size_t end = symbol.find('@');
  for (const std::string_view suffix : {".constprop.", ".isra.", ".part.", ".lto_priv.", ".llvm.",
                                        ".cold.", ".localalias", ".__uniq."}) {
    end = std::min(end, symbol.find(suffix));
  }
  symbol = symbol.substr(0, end);
  if (symbol.ends_with(".cold")) symbol.remove_suffix(5);
  return symbol;
}

std::string brief_cxx_name(std::string_view name) {
  constexpr std::string_view anonymous = "(anonymous namespace)::";
  std::string brief;
  int depth = 0;
  for (std::size_t i = 0; i < name.size(); ++i) {
    const std::string_view rest = name.substr(i);
    std::size_t kept = 1;
    if (rest.starts_with(anonymous)) {
      i += anonymous.size() - 1;
      continue;
    }
    if (rest.starts_with("[abi:") && rest.find(']') != std::string_view::npos) {
      i += rest.find(']');
      continue;
    }
    if (name.substr(0, i).ends_with("operator")) {
      kept = rest.starts_with("()") ? 2
                                    : std::clamp<std::size_t>(rest.find_first_not_of("<>=-"), 1, 3);
    } else if (rest[0] == '<' || rest[0] == '(') {
      ++depth;
    } else if (rest[0] == '>' || rest[0] == ')') {
      --depth;
      continue;
    }
    if (depth == 0) brief += rest.substr(0, kept);
    i += kept - 1;
  }
  return depth == 0 ? brief : std::string(name);
}

/// A bracket that follows no name holds the type and the trait of a method, and is kept.
std::string brief_rust_name(std::string_view name) {
  std::string brief;
  int depth = 0;
  for (std::size_t i = 0; i < name.size(); ++i) {
    const bool follows_name = i != 0 && std::string_view("< &[(").find(name[i - 1]) == name.npos;
    if (name[i] == '<' && (depth != 0 || follows_name)) {
      if (depth++ == 0 && brief.ends_with("::")) brief.resize(brief.size() - 2);
    } else if (depth == 0) {
      brief += name[i];
    } else if (name[i] == '>' && name[i - 1] != '-') {
      --depth;
    }
  }
  // `<Type>::method` says no more than `Type::method`.
  const std::size_t close = brief.find(">::");
  if (brief.starts_with('<') && close != std::string::npos && brief.find(' ') > close) {
    brief.erase(close, 1).erase(0, 1);
  }
  return brief;
}

}  // namespace

std::string readable_name(std::string_view symbol) {
  std::string bare(without_suffixes(symbol));
  // Rust first: its older scheme is also valid as C++.
  if (const MallocedText name{rust_demangle(bare.c_str(), DMGL_NO_OPTS), std::free}) {
    return brief_rust_name(name.get());
  }
  if (const MallocedText name{cplus_demangle_v3(bare.c_str(), DMGL_NO_OPTS), std::free}) {
    return brief_cxx_name(name.get());
  }
  return bare;
}

}  // namespace telltale::model
