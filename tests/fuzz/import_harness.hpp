// What the importers' fuzzers share. An importer may refuse its input, but what it does write must
// be a sound trace, and the writer must never be the one to object.
#pragma once

#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <initializer_list>
#include <string>

#include "formats/common/import.hpp"
#include "telltale/reader.hpp"

namespace telltale::fuzz {

class ImportHarness {
 public:
  ImportHarness() { std::filesystem::create_directory(folder_); }
  ImportHarness(const ImportHarness&) = delete;
  ImportHarness& operator=(const ImportHarness&) = delete;
  ~ImportHarness() {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

  /// Deals the input out to the files, parting it at form feeds, and imports the first.
  int run(const char* format, std::initializer_list<const char*> names, const std::uint8_t* data,
          std::size_t size) const {
    std::string_view rest(reinterpret_cast<const char*>(data), size);
    for (const char* const& name : names) {
      const std::string_view part =
          &name + 1 == names.end() ? rest : rest.substr(0, rest.find('\f'));
      write(name, part);
      rest.remove_prefix(std::min(part.size() + 1, rest.size()));
    }
    return import_file(format, *names.begin());
  }

  /// For a format that chance would seldom get far into. The input is a list of changes to a sound
  /// file, of three bytes each: a place and a new byte. Two that are left over give a place to cut
  /// it.
  int run_changed(const char* format, std::string sound, const std::uint8_t* data,
                  std::size_t size) const {
    for (; size >= 3; data += 3, size -= 3) {
      const std::size_t place = (data[0] << 8 | data[1]) % (sound.size() + 1);
      sound.replace(place, 1, 1, static_cast<char>(data[2]));
    }
    if (size == 2) sound.resize(std::min<std::size_t>(sound.size(), data[0] << 8 | data[1]));
    write("changed", sound);
    return import_file(format, "changed");
  }

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }

  void write(const char* name, std::string_view content) const {
    std::filesystem::remove(folder_ / name);
    std::ofstream(folder_ / name, std::ios::binary) << content;
  }

  int import_file(const char* format, const char* name) const {
    const std::string output = folder_ / "output.tell";
    std::filesystem::remove(output);
    try {
      const import::File file = import::open_file(folder_ / name);
      import::recognise(file);
      trace::Writer writer(output);
      import::plan({&file, 1}, format).front().run({}, writer);
      writer.close();
    } catch (const trace::Error& error) {
      if (std::string_view(error.what()).starts_with(output)) throw;
      return 0;
    }
    // An importer's own warnings count as faults too; each starts with the name of an input.
    for (const trace::Fault& fault : trace::check(output)) {
      if (!fault.what.starts_with(folder_.native())) std::abort();
    }
    return 0;
  }

 private:
  std::filesystem::path folder_ =
      std::filesystem::temp_directory_path() / ("telltale-fuzz-" + std::to_string(getpid()));
};

}  // namespace telltale::fuzz
