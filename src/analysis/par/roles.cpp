#include "analysis/par/roles.hpp"

#include "telltale/definition.hpp"
#include "telltale/par.h"

namespace telltale::analysis::par {
namespace {

bool is_version_of(const trace::EventType& type, const telltale_type& definition) {
  if (type.name != definition.name) return false;
  const trace::EventType standard = trace::event_type(definition);
  const auto alike = [](const trace::Field& a, const trace::Field& b) {
    return a.name == b.name && a.type == b.type && a.array == b.array;
  };
  return type.shape == standard.shape && type.fields.size() >= standard.fields.size() &&
         std::equal(standard.fields.begin(), standard.fields.end(), type.fields.begin(), alike);
}

Role role_of(const trace::EventType& type) {
  if (is_version_of(type, telltale_par_task_type)) return Role::task;
  if (is_version_of(type, telltale_par_overhead_type)) return Role::overhead;
  if (is_version_of(type, telltale_par_untraced_type)) return Role::untraced;
  if (is_version_of(type, telltale_par_idle_type)) return Role::idle;
  if (is_version_of(type, telltale_par_call_type)) return Role::call;
  if (is_version_of(type, telltale_par_collective_type)) return Role::collective;
  if (is_version_of(type, telltale_par_spawn_type)) return Role::spawn;
  if (is_version_of(type, telltale_par_send_type)) return Role::send;
  if (is_version_of(type, telltale_par_receive_type)) return Role::receive;
  return type.shape == trace::Shape::span ? Role::span : Role::none;
}

}  // namespace

std::optional<NameField> NameField::of(const trace::EventType& type) {
  const std::optional<std::size_t> place = type.find_field("name");
  if (!place || type.shape != trace::Shape::span) return std::nullopt;
  const trace::FieldType held = type.fields[*place].type;
  if (held != trace::FieldType::symbol && held != trace::FieldType::string) return std::nullopt;
  return NameField{*place, held == trace::FieldType::symbol};
}

Roles::Roles(const trace::Reader& reader) : reader_(reader) {
  for (const trace::EventType& type : reader.types()) roles_.push_back(role_of(type));
}

std::vector<trace::TypeId> Roles::types(std::initializer_list<Role> wanted) const {
  std::vector<trace::TypeId> found;
  for (trace::TypeId type = 0; type < roles_.size(); ++type) {
    if (reader_.totals().events_by_type[type] != 0 &&
        std::ranges::count(wanted, roles_[type]) != 0) {
      found.push_back(type);
    }
  }
  return found;
}

}  // namespace telltale::analysis::par
