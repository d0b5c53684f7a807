// Derives heap sizes. The whole heap uses what all pools hold and has committed what is mapped; a
// space is the pools of one name.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "formats/common/output.hpp"
#include "formats/mps/heap_series.hpp"
#include "formats/mps/labels.hpp"
#include "formats/mps/table.hpp"

namespace telltale::import::mps {

class Memory {
 public:
  Memory(const Output& output, const Table& table, const Labels& labels);

  void map(const Record& record, trace::Time time, bool mapping);
  void set_limit(const Record& record, trace::Time time);
  void allocate(const Record& record, trace::Time time);
  void free(const Record& record, trace::Time time);

  void init_pool(const Record& record, trace::Time time);
  void finish_pool(const Record& record) { pools_.erase(record["pool"]); }
  /// After `address` has been given a label.
  void relabel(std::uint64_t address, trace::Time time);

  void init_buffer(const Record& record);
  void fill_buffer(const Record& record, trace::Time time);
  void empty_buffer(const Record& record);
  void finish_buffer(const Record& record) { client_buffers_.erase(record["buffer"]); }

  /// Emits the whole heap's size and the total allocated, as far as the log has told of them.
  void sample(trace::Time time);
  void finish(trace::Time time);

 private:
  struct Pool {
    std::string plain_name;  ///< While it has no label.
    std::uint32_t space = 0;
    std::uint64_t held = 0;
  };
  struct Block {
    std::uint64_t limit = 0;
    std::uint64_t pool = 0;
  };

  void change_pool(std::uint64_t address, std::uint64_t change, trace::Time time);
  void change_space(std::uint32_t space, std::uint64_t change, trace::Time time);
  void free_blocks(std::uint64_t base, std::uint64_t limit, trace::Time time);
  std::uint32_t space_of(std::uint64_t address, const Pool& pool) const;

  const Output& output_;
  const Labels& labels_;
  bool version_2_;  ///< In 1.6.1 a free does not name its pool, and pools have no serial.
  HeapSeries heap_;
  std::unordered_map<std::uint64_t, Pool> pools_;
  std::uint64_t pools_made_ = 0;
  std::map<std::uint32_t, HeapSeries> spaces_;  ///< By name, as a symbol.
  std::map<std::uint64_t, Block> blocks_;       ///< By base; for 1.6.1 only.
  std::unordered_set<std::uint64_t> client_buffers_;
  bool allocating_ = false;
  std::uint64_t allocated_ = 0;
  std::uint64_t allocated_emitted_ = 0;
};

}  // namespace telltale::import::mps
