#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>

#include "domains/gc.hpp"
#include "domains/heap.hpp"
#include "domains/par.hpp"
#include "domains/reader.hpp"
#include "domains/writer.hpp"
#include "support/files.hpp"

namespace telltale::domains {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using enum trace::FieldType;

class Domains : public testing::Test {
 protected:
  void emit(const trace::EventType& type, std::initializer_list<trace::Value> values) {
    writer.emit(stream, writer.define(type), ++now, values);
  }

  /// Closes the trace.
  template <class Fields>
  std::vector<Fields> read(const trace::Filter& filter = {}) {
    if (!reader) {
      writer.close();
      reader.emplace(folder / "t.tell");
    }
    std::vector<Fields> all;
    Reader<Fields>(*reader).each(
        filter, [&](const trace::Event&, const Fields& fields) { all.push_back(fields); });
    return all;
  }

  test::TempFolder folder;
  trace::Writer writer{folder / "t.tell"};
  trace::Writer::Stream stream = writer.add_stream(writer.add_process(), "main");
  trace::Time now = 0;
  std::optional<trace::Reader> reader;
};

TEST_F(Domains, WhatIsWrittenIsRead) {
  Writer out(writer);
  out.emit_span(stream, 1, 5,
                gc::Collection{.cause = writer.symbol("full"), .generation = -1, .surviving = 7});
  out.emit(stream, 7, heap::Store{.object = ~std::uint64_t{0}, .slot = 8, .target = 16});
  out.emit(stream, 8, heap::Exact{});

  const gc::Collection collection = read<gc::Collection>().at(0);
  EXPECT_EQ(symbol_text(*reader, 0, collection.cause), "full");
  EXPECT_EQ(collection.generation, -1);
  EXPECT_EQ(collection.surviving, 7U);
  EXPECT_EQ(read<heap::Store>().at(0).object, ~std::uint64_t{0});
  EXPECT_EQ(read<heap::Exact>().size(), 1U);
  EXPECT_THAT(warnings(*reader), IsEmpty());

  const heap::Store only_slot = read<heap::Store>({.fields = 2}).at(0);
  EXPECT_EQ(only_slot.slot, 8U);
  EXPECT_EQ(only_slot.target, 0U);
}

TEST_F(Domains, FieldsAreFoundByNameAndConvertedWhereExact) {
  emit({"heap.alloc", {{"mine", string}, {"size", f64, "bytes"}, {"address", u32}}},
       {"x", 16.0, 4096});
  emit({"par.send", {{"size", u8}, {"tag", i64}, {"communicator", i8}, {"receiver", i64}}},
       {8, -1, 2, 3});

  const heap::Alloc alloc = read<heap::Alloc>().at(0);
  EXPECT_EQ(alloc.size, 16U);
  EXPECT_EQ(alloc.address, 4096U);
  const par::Send send = read<par::Send>().at(0);
  EXPECT_EQ(std::tuple(send.receiver, send.communicator, send.tag, send.size),
            std::tuple(3, 2U, -1, 8U));
  EXPECT_THAT(warnings(*reader), IsEmpty());
}

TEST_F(Domains, AValueThatDoesNotFitBecomesTheNearestWithAWarning) {
  for (const double size : {16.0, 16.75, -3.0, 1e30, std::nan("")}) {
    emit({"gc.resident", {{"size", f64}}}, {size});
  }
  std::vector<std::uint64_t> sizes;
  for (const gc::Resident& resident : read<gc::Resident>()) sizes.push_back(resident.size);
  EXPECT_THAT(sizes, ElementsAre(16, 17, 0, ~std::uint64_t{0}, 0));
  EXPECT_THAT(warnings(*reader), ElementsAre(HasSubstr("gc.resident: the field size does not fit "
                                                       "the standard's type in 4 of 5 events")));
}

TEST_F(Domains, WhatCannotBeConvertedIsLeftOutWithAWarning) {
  emit({"gc.heap", {{"space", u32}, {"used", string}, {"committed", u64, "KiB"}}}, {1, "lots", 4});
  emit({"gc.pause", {}}, {});

  const gc::Heap heap = read<gc::Heap>().at(0);
  EXPECT_EQ(heap.space, 0U);
  EXPECT_EQ(heap.used, 0U);
  EXPECT_THAT(read<gc::Pause>(), IsEmpty());
  EXPECT_THAT(warnings(*reader),
              ElementsAre(HasSubstr("committed is in KiB"), HasSubstr("limit is missing"),
                          HasSubstr("space is not of"), HasSubstr("used is not of"),
                          HasSubstr("gc.pause must be a span")));
}

}  // namespace
}  // namespace telltale::domains
