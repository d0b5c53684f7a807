#include "formats/jfr/constants.hpp"

#include <algorithm>

namespace telltale::import::jfr {
namespace {

/// Constants may refer to each other in a circle.
constexpr int max_references = 8;
constexpr std::size_t max_stack_depth = 4096;

std::uint64_t read_primitive(Bytes& in, Class::Sort sort) {
  using enum Class::Sort;
  if (sort == boolean || sort == i8) return in.byte();
  if (sort == f32 || sort == f64) return in.big_endian(sort == f32 ? 4 : 8);
  return number(in);
}

void skip_member(Bytes& in, const Member& member);

void skip_value(Bytes& in, const Class& type) {
  if (type.sort == Class::Sort::string) {
    read_string(in);
  } else if (type.sort != Class::Sort::compound) {
    read_primitive(in, type.sort);
  } else {
    for (const Member& member : type.members) skip_member(in, member);
  }
}

void skip_member(Bytes& in, const Member& member) {
  for (std::uint64_t left = member.is_array ? count(in) : 1; left > 0; --left) {
    if (member.is_key) {
      number(in);
    } else {
      skip_value(in, *member.type);
    }
  }
}

/// The member that says which one a value is.
const Member* naming_member(const Class& type) {
  const auto first = [&](auto suits) {
    const auto found = std::ranges::find_if(type.members, suits);
    return found == type.members.end() ? nullptr : &*found;
  };
  const Member* member = first([](const Member& each) { return each.name == "name"; });
  if (member == nullptr) {
    member = first([](const Member& each) { return each.type->sort == Class::Sort::string; });
  }
  return member != nullptr ? member : first([](const Member& each) { return each.is_key; });
}

}  // namespace

std::uint64_t read_number(Bytes& in, const Member& member) {
  using enum Class::Sort;
  const Class::Sort sort = member.type->sort;
  const std::uint64_t bits = read_primitive(in, sort);
  const int unused = sort == i8 ? 56 : sort == i16 || sort == u16 ? 48 : sort == i32 ? 32 : 0;
  if (member.is_unsigned || sort == u16) return bits << unused >> unused;
  return static_cast<std::uint64_t>(static_cast<std::int64_t>(bits << unused) >> unused);
}

void Constants::add(Bytes in) {
  for (int i = 0; i < 3; ++i) number(in);  // Its time, its duration and the way to the one before.
  in.byte();                               // Why it was written.
  for (std::uint64_t pools = count(in); pools > 0; --pools) {
    const auto type = classes_.find(number(in));
    if (type == classes_.end()) throw Malformed("constants are of a type that is not defined");
    auto& pool = pools_[&type->second];
    for (std::uint64_t left = count(in); left > 0; --left) {
      const std::uint64_t key = number(in);
      const std::string_view start = in.rest();
      skip_value(in, type->second);
      pool[key] = {start.substr(0, start.size() - in.rest().size())};
    }
  }
}

Constants::Constant* Constants::find(const Class& type, std::uint64_t key) {
  auto& pool = pools_[&type];
  const auto found = pool.find(key);
  return found == pool.end() ? nullptr : &found->second;
}

std::string Constants::text(Bytes& in, const Member& member, int depth) {
  const auto one = [&] {
    return member.is_key ? text(*member.type, number(in), depth + 1)
                         : text_in_place(in, *member.type, depth);
  };
  if (!member.is_array) return one();
  std::string list;
  for (std::uint64_t left = count(in); left > 0; --left) {
    const std::string next = one();
    if (clipped(list).size() == list.size()) list += next + (left > 1 ? ", " : "");
  }
  return list;
}

const std::string& Constants::text(const Class& type, std::uint64_t key, int depth) {
  static const std::string none;
  Constant* const constant = find(type, key);
  if (constant == nullptr || depth > max_references) return none;
  if (!constant->text) {
    constant->text.emplace();
    Bytes in(constant->bytes);
    constant->text = std::string(clipped(text_in_place(in, type, depth)));
  }
  return *constant->text;
}

std::string Constants::text_in_place(Bytes& in, const Class& type, int depth) {
  if (type.sort == Class::Sort::string) {
    StoredString stored = read_string(in);
    if (stored.key) return text(type, *stored.key, depth + 1);
    return std::move(stored.text);
  }
  if (type.sort != Class::Sort::compound) {
    return std::to_string(static_cast<std::int64_t>(read_number(in, {{}, &type})));
  }
  const Member* const naming = naming_member(type);
  const bool is_method = type.name == "jdk.types.Method";
  std::string name;
  for (const Member& member : type.members) {
    if (is_method && member.name == "type") {
      name = text(in, member, depth) + '.';
    } else if (member.name == "javaName") {
      if (std::string own = text(in, member, depth); !own.empty()) name = std::move(own);
    } else if (&member == naming) {
      name += text(in, member, depth);
    } else {
      skip_member(in, member);
    }
  }
  if (type.name == "java.lang.Class") std::ranges::replace(name, '/', '.');
  return name;
}

std::uint32_t Constants::symbol(const Class& type, std::uint64_t key) {
  Constant* const constant = find(type, key);
  if (constant == nullptr) return 0;
  if (!constant->symbol) constant->symbol = out_.symbol(text(type, key));
  return *constant->symbol;
}

std::uint32_t Constants::stack(const Class& type, std::uint64_t key) {
  Constant* const constant = find(type, key);
  if (constant == nullptr) return 0;
  if (constant->stack) return *constant->stack;
  trace::Stack made{.native = false, .frames = {}};
  Bytes in(constant->bytes);
  for (const Member& frames : type.members) {
    if (!frames.is_array || frames.is_key || frames.type->sort != Class::Sort::compound) {
      skip_member(in, frames);
      continue;
    }
    for (std::uint64_t left = count(in); left > 0; --left) {
      for (const Member& member : frames.type->members) {
        if (member.name != "method" || !member.is_key || member.is_array) {
          skip_member(in, member);
        } else if (const std::uint32_t method = symbol(*member.type, number(in));
                   method != 0 && made.frames.size() < max_stack_depth) {
          made.frames.push_back(method);
        }
      }
    }
  }
  return *(constant->stack = made.frames.empty() ? 0 : out_.writer.stack(made));
}

Constants::Thread Constants::thread(const Class& type, std::uint64_t key) {
  Thread found{text(type, key)};
  const Constant* const constant = find(type, key);
  if (constant == nullptr) return found;
  Bytes in(constant->bytes);
  for (const Member& member : type.members) {
    const bool is_long = member.type->sort == Class::Sort::i64 && !member.is_array;
    if (is_long && member.name == "osThreadId") {
      found.kernel_id = static_cast<std::int64_t>(number(in));
    } else if (is_long && member.name == "javaThreadId") {
      found.java_id = static_cast<std::int64_t>(number(in));
    } else {
      skip_member(in, member);
    }
  }
  return found;
}

}  // namespace telltale::import::jfr
