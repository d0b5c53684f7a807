// A standard table's rows, computed when a query first reads them and kept in a temporary file.
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <mutex>
#include <system_error>

#include "model/fields.hpp"
#include "report/report.hpp"
#include "sql/table.hpp"
#include "sql/vector.hpp"

namespace telltale::sql {
namespace {

using report::Cell;
using report::ColumnType;
using report::TableDefinition;

/// Up to one chunk's rows of one column.
struct Strip {
  std::vector<std::uint64_t> values;  ///< For text: where each row ends in `text`.
  std::string nulls;
  std::string text;
};

/// Pages of strips, written once and then read by any thread.
class Spool {
 public:
  explicit Spool(const std::string& folder) : path_(folder + "/rows-XXXXXX") {
    const int descriptor = mkostemp(path_.data(), O_CLOEXEC);
    if (descriptor >= 0) file_.reset(fdopen(descriptor, "w+"));
    check(file_ != nullptr);
    unlink(path_.c_str());
  }

  void append(const std::vector<Strip>& strips) {
    std::vector<Extent>& page = pages_.emplace_back();
    for (const Strip& strip : strips) {
      page.push_back({size_, strip.values.size(), strip.text.size()});
      put(strip.values);
      put(strip.nulls);
      put(strip.text);
    }
    check(std::fflush(file_.get()) == 0);
  }

  [[nodiscard]] std::size_t pages() const { return pages_.size(); }
  [[nodiscard]] std::size_t rows(std::size_t page) const { return pages_[page].front().rows; }

  void read(std::size_t page, std::size_t column, Strip& strip) const {
    const Extent& extent = pages_[page][column];
    std::size_t offset = extent.offset;
    get(strip.values, extent.rows, offset);
    get(strip.nulls, extent.rows, offset);
    get(strip.text, extent.text_size, offset);
  }

 private:
  struct Extent {
    std::size_t offset;
    std::size_t rows;
    std::size_t text_size;
  };

  void check(bool ok) const {
    if (!ok) throw std::system_error(errno, std::generic_category(), path_);
  }
  void put(const auto& items) {
    const std::size_t bytes = std::span(items).size_bytes();
    check(std::fwrite(items.data(), 1, bytes, file_.get()) == bytes);
    size_ += bytes;
  }
  void get(auto& items, std::size_t count, std::size_t& offset) const {
    items.resize(count);
    const std::size_t bytes = std::span(items).size_bytes();
    const ssize_t got = pread(fileno(file_.get()), items.data(), bytes, static_cast<off_t>(offset));
    check(got == static_cast<ssize_t>(bytes));
    offset += bytes;
  }

  std::string path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, std::fclose};
  std::size_t size_ = 0;
  std::vector<std::vector<Extent>> pages_;
};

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
      const bool text = table_.columns[i++].type == ColumnType::text;
      if (text) strip.text += cell.text;
      strip.values.push_back(text ? strip.text.size() : cell.bits);
      strip.nulls += static_cast<char>(cell.null);
    }
    if (strips_.front().values.size() == page_rows_) flush();
  }

  void flush() {
    if (!strips_.front().values.empty()) spool_.append(strips_);
    for (Strip& strip : strips_) {
      strip.values.clear();
      strip.nulls.clear();
      strip.text.clear();
    }
  }

 private:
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
  std::size_t page_rows_ = duck.vector_size();
};

void write_strip(const Strip& strip, SqlType type, Vector& out) {
  const trace::Column column{strip.values, strip.text};
  for (std::size_t row = 0; row < strip.values.size(); ++row) {
    if (strip.nulls[row] != 0) {
      out.set_null(row);
    } else if (type == SqlType::text) {
      out.set_text(row, column.bytes_at(row));
    } else if (type == SqlType::boolean) {
      out.data<bool>()[row] = strip.values[row] != 0;
    } else {
      out.data<std::uint64_t>()[row] = strip.values[row];
    }
  }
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
        scan.spool.read(page, scan.wanted[i], strip);
        write_strip(strip, scan.table.columns[scan.wanted[i]].type, vectors[i]);
      }
      return scan.spool.rows(page);
    }

    SpoolScan& scan;
    Strip strip;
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
