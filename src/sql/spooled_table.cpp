// A standard table's rows, computed when a query first reads them and kept in a temporary file.
#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>

#include "model/fields.hpp"
#include "report/report.hpp"
#include "sql/spool.hpp"
#include "sql/table.hpp"
#include "sql/vector.hpp"

namespace telltale::sql {
namespace {

using report::Cell;
using report::ColumnType;
using report::TableDefinition;

class SpoolWriter final : public report::Rows {
 public:
  SpoolWriter(const Source& source, const TableDefinition& table, Spool& spool)
      : source_(source),
        table_(table),
        spool_(spool),
        strips_(table.columns.size()),
        time_(position_of("_time")),
        duration_(position_of("_duration")) {}

  void add(std::initializer_list<Cell> cells) override {
    if (cells.size() != strips_.size()) {
      throw std::logic_error(std::string(table_.name) + ": a row has the wrong number of cells");
    }
    if (!in_range(cells)) return;
    for (std::size_t i = 0; const Cell& cell : cells) {
      Strip& strip = strips_[i];
      const bool is_text = table_.columns[i++].type == ColumnType::text;
      if (cell.null) strip.null_rows.push_back(strip.values.size());
      strip.values.push_back(is_text ? number_of(cell.text, strip) : cell.bits);
    }
    if (strips_.front().values.size() == page_rows_) flush();
  }

  void flush() {
    if (!strips_.front().values.empty()) spool_.append(strips_);
    for (Strip& strip : strips_) {
      strip.values.clear();
      strip.null_rows.clear();
      strip.text_ends.clear();
      strip.text.clear();
    }
  }

 private:
  /// Most texts are names that keep their address, so that says where to look for an equal one.
  std::uint64_t number_of(std::string_view text, Strip& strip) {
    const auto address = reinterpret_cast<std::uintptr_t>(text.data());
    std::uint16_t& known = recent_texts_[address * 0x9e3779b97f4a7c15 >> 54];
    if (known >= strip.text_ends.size() ||
        trace::Column{strip.text_ends, strip.text}.bytes_at(known) != text) {
      known = static_cast<std::uint16_t>(strip.text_ends.size());
      strip.text_ends.push_back((strip.text += text).size());
      return strip.text_ends.size() - 1;
    }
    return known;
  }

  [[nodiscard]] std::size_t position_of(std::string_view name) const {
    const auto found = std::ranges::find(table_.columns, name, &TableDefinition::Column::name);
    return static_cast<std::size_t>(found - table_.columns.begin());
  }

  [[nodiscard]] bool in_range(std::span<const Cell> cells) const {
    if (time_ == cells.size() || cells[time_].null) return true;
    const std::uint64_t duration = duration_ == cells.size() ? 0 : cells[duration_].bits;
    return model::overlaps(static_cast<trace::Time>(cells[time_].bits),
                           static_cast<trace::Time>(duration), source_.from, source_.to);
  }

  const Source& source_;
  const TableDefinition& table_;
  Spool& spool_;
  std::vector<Strip> strips_;
  std::size_t time_;
  std::size_t duration_;
  std::array<std::uint16_t, 1024> recent_texts_{};
  std::size_t page_rows_ = duck.vector_size();
};

void write_texts(const Strip& strip, Vector& out) {
  const trace::Column texts{strip.text_ends, strip.text};
  std::vector<duckdb_string_t> made;
  for (std::size_t row = 0; const std::uint64_t number : strip.values) {
    // Texts are numbered as they first come.
    if (number == made.size()) {
      out.set_text(row, texts.bytes_at(number));
      made.push_back(out.data<duckdb_string_t>()[row]);
    }
    out.data<duckdb_string_t>()[row++] = made[number];
  }
}

void write_strip(const Strip& strip, SqlType type, Vector& out) {
  if (type == SqlType::text) {
    write_texts(strip, out);
  } else if (type == SqlType::boolean) {
    std::copy(strip.values.begin(), strip.values.end(), out.data<bool>());
  } else {
    std::copy(strip.values.begin(), strip.values.end(), out.data<std::uint64_t>());
  }
  for (const std::uint64_t row : strip.null_rows) out.set_null(row);
}

struct SpoolScan final : Scan {
  SpoolScan(const Table& scanned, const Spool& rows, std::vector<std::size_t> columns)
      : table(scanned), spool(rows), wanted(std::move(columns)) {}

  struct Worker final : ScanWorker {
    explicit Worker(SpoolScan& shared) : scan(shared) {}

    std::size_t fill(std::span<Vector> vectors, std::size_t /*capacity*/) override {
      const std::size_t page = scan.next_page++;
      if (page >= scan.spool.pages()) return 0;
      for (std::size_t i = 0; i < scan.wanted.size(); ++i) {
        scan.spool.read(page, scan.wanted[i], strip, buffer);
        write_strip(strip, scan.table.columns[scan.wanted[i]].type, vectors[i]);
      }
      return scan.spool.rows(page);
    }

    SpoolScan& scan;
    Strip strip;
    std::vector<std::uint8_t> buffer;
  };

  std::unique_ptr<ScanWorker> join() override { return std::make_unique<Worker>(*this); }

  const Table& table;
  const Spool& spool;
  std::vector<std::size_t> wanted;
  std::atomic<std::size_t> next_page = 0;
};

class SpooledTable final : public Table {
 public:
  SpooledTable(const Source& source, const TableDefinition& definition)
      : source_(source), definition_(definition) {
    constexpr std::array types{SqlType::i64, SqlType::u64, SqlType::f64, SqlType::boolean,
                               SqlType::text};
    name = definition.name;
    description = definition.description;
    for (const TableDefinition::Column& column : definition.columns) {
      columns.push_back(
          {std::string(column.name), types.at(static_cast<std::size_t>(column.type))});
    }
  }

  std::unique_ptr<Scan> scan(std::vector<std::size_t> wanted) override {
    const std::lock_guard lock(mutex_);
    if (!spool_) {
      Spool spool(source_.scratch_folder);
      SpoolWriter writer(source_, definition_, spool);
      definition_.fill({source_.reader, {source_.from, source_.to}}, writer);
      writer.flush();
      spool.finish();
      spool_ = std::move(spool);
    }
    return std::make_unique<SpoolScan>(*this, *spool_, std::move(wanted));
  }

 private:
  const Source& source_;
  const TableDefinition& definition_;
  std::mutex mutex_;
  std::optional<Spool> spool_;
};

}  // namespace

std::unique_ptr<Table> make_spooled_table(const Source& source, const TableDefinition& definition) {
  return std::make_unique<SpooledTable>(source, definition);
}

}  // namespace telltale::sql
