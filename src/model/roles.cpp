#include "model/roles.hpp"

#include "domains/par.hpp"
#include "domains/reader.hpp"

namespace telltale::model {

template <class Fields>
void Roles::assign(Role role) {
  const domains::Reader<Fields> bound(reader_);
  for (const trace::TypeId type : bound.types()) roles_[type] = role;
}

Roles::Roles(const trace::Reader& reader) : reader_(reader) {
  for (const trace::EventType& type : reader.types()) {
    const bool is_span = type.shape == trace::Shape::span && type.domain() != "os";
    roles_.push_back(is_span ? Role::span : Role::none);
  }
  assign<domains::par::Overhead>(Role::overhead);
  assign<domains::par::Untraced>(Role::untraced);
  assign<domains::par::Task>(Role::task);
  assign<domains::par::Idle>(Role::idle);
  assign<domains::par::Wait>(Role::wait);
  assign<domains::par::Call>(Role::call);
  assign<domains::par::Collective>(Role::collective);
  assign<domains::par::Spawn>(Role::spawn);
  assign<domains::par::Send>(Role::send);
  assign<domains::par::Request>(Role::request);
  assign<domains::par::Sent>(Role::sent);
  assign<domains::par::Post>(Role::post);
  assign<domains::par::Receive>(Role::receive);
  assign<domains::par::Join>(Role::join);
  assign<domains::par::Await>(Role::await);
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

}  // namespace telltale::model
