// Encodes what a TrackEvent says of an event: its name, its category and its fields.
#pragma once

#include "formats/perfetto/packets.hpp"
#include "model/appearance.hpp"
#include "model/symbols/symbolizer.hpp"

namespace telltale::exports::perfetto {

class Arguments {
 public:
  Arguments(const trace::Reader& reader, Packets& packets);

  /// Appends to `encoded`, and may write packets of interned text.
  void encode(const trace::Event& event, Buffer& encoded);

 private:
  struct FieldPlan {
    trace::FieldType type;
    bool array;
    Iid name;
    Iid label_name;
  };
  struct TypePlan {
    analysis::Appearance appearance;
    Iid category;
    Iid name;
    std::vector<FieldPlan> fields = {};
    /// By process and symbol.
    std::unordered_map<std::uint64_t, Iid> titles = {};
  };

  TypePlan& make_plan(trace::TypeId type);
  Iid title_of(const trace::Event& event, TypePlan& plan);
  void add_annotation(Buffer& encoded, const trace::Event& event, const FieldPlan& field,
                      std::size_t index);
  Iid text_of(const trace::Event& event, trace::FieldType type, std::uint64_t id);

  const trace::Reader& reader_;
  Packets& packets_;
  model::Symbolizer symbolizer_;
  std::vector<std::optional<TypePlan>> plans_;
  /// By process and id.
  std::unordered_map<std::uint64_t, Iid> symbols_;
  std::unordered_map<std::uint64_t, Iid> stacks_;
};

}  // namespace telltale::exports::perfetto
