// Any bytes as a GC trace, imported and analysed. The last byte chooses the format.
#include <array>

#include "analysis/lifetimes/report.hpp"
#include "formats/common/import.hpp"
#include "fuzz/read_through.hpp"

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t room);

// So that a run needs no corpus to start from.
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t room, unsigned seed) {
  if (size > 8 && seed % 1024 != 0) return LLVMFuzzerMutate(data, size, room);
  constexpr std::array<std::string_view, 4> seeds{
      "a T1 O1 S8 N1 C2\n+ T1 O1\na T2 O2 S9\nx L1\nw T1 P1 #0 O2\nc C1 F2 O1\nx L0\n- T1 O1\n0",
      "B 0x00000004 0x00000008\n0x00000001->[0x00000002]La;:b:0x00000003\tLc;\n"
      "A 0x00000006 0x00000010 0x00000000 0x00000000\nT 0x00000006 0x00000004\n"
      "D 0x00000006 0x0000000a\nGCB\nGCE\n1",
      "M 1 0 1\nN a 18 LNode; 2b 0 1\nU 0 a a 1\nE 1 0 1\nD a 1\nI 3 8 La; 0 0 1\n2",
      "M 1 0 9\nN 50 24 2 7 0 9\nU 50 50 1 9\nW 50 1 9\nE 1 9\nD 50 9 2\n3"};
  const std::string_view text = seeds[seed / 1024 % seeds.size()];
  size = std::min(text.size(), room);
  std::copy_n(text.begin(), size, data);
  return size;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace telltale;
  static const test::ScratchFile input("input.trace");
  static const test::ScratchFile output("output.tell");
  if (size == 0) return 0;
  const std::array formats{"garcosim", "gctrace", "et1", "et3"};
  const import::Format& format = import::named_format(formats[data[size - 1] % formats.size()]);
  const std::string_view text(reinterpret_cast<const char*>(data), size - 1);
  input.write(text);
  try {
    const import::File file = import::open_file(input.path());
    format.recognise(file, text);
    trace::Writer writer(output.path());
    format.read(file, {}, writer);
    writer.close();
    const trace::Reader reader(output.path());
    for (const lifetimes::Survey& survey : lifetimes::survey_heaps(reader)) {
      const lifetimes::Report report = make_report(reader, survey);
      test::require(report.peak.live <= survey.allocated, "no more is live than was allocated");
    }
  } catch (const trace::Error&) {
    return 0;
  }
  return 0;
}
