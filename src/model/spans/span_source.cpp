#include "model/spans/span_source.hpp"

#include "model/grow.hpp"
#include "model/nearly_sorted.hpp"

namespace telltale::model {
namespace {

trace::Filter span_filter(const trace::Reader& reader, std::vector<trace::TypeId> types, Time from,
                          Time to) {
  trace::Filter filter{.types = std::move(types), .fields = 0, .backwards = true};
  if (from > -time_limit) filter.from = from;
  if (to < time_limit) filter.to = to;
  for (const trace::EventType& type : reader.types()) {
    if (const auto field = NameField::of(type)) filter.fields |= std::uint64_t{1} << field->place;
  }
  return filter;
}

}  // namespace

std::optional<NameField> NameField::of(const trace::EventType& type) {
  const std::optional<std::size_t> place = type.find_field("name");
  if (!place || type.shape != trace::Shape::span) return std::nullopt;
  const trace::FieldType held = type.fields[*place].type;
  if (held != trace::FieldType::symbol && held != trace::FieldType::string) return std::nullopt;
  return NameField{*place, held == trace::FieldType::symbol};
}

SpanSource::SpanSource(const trace::Reader& reader, Time from, Time to,
                       const std::optional<std::vector<trace::TypeId>>& types)
    : reader_(reader),
      roles_(reader),
      from_(from),
      to_(to),
      filter_(span_filter(reader, types.value_or(roles_.span_types()), from, to)) {}

void SpanSource::restart(std::vector<StreamId> streams) {
  filter_.streams = std::move(streams);
  cursor_.reset();
  held_.clear();
}

std::optional<std::span<const Span>> SpanSource::next() {
  if (!cursor_) batch_ = cursor_.emplace(reader_.batches(filter_)).next();
  trace::BatchCursor& cursor = *cursor_;
  if (batch_ == nullptr) return std::nullopt;
  stream_ = batch_->stream;
  const std::size_t block = cursor.position();
  const Time horizon = cursor.horizon();
  taken_.clear();
  sequences_.clear();
  for (; batch_ != nullptr && cursor.position() == block; batch_ = cursor.next()) take(*batch_);
  put_in_order();

  const bool is_last = batch_ == nullptr || batch_->stream != stream_;
  const auto ready =
      std::ranges::lower_bound(spans_, is_last ? from_ : std::min(horizon, to_), {}, &Span::end);
  held_.assign(spans_.begin(), ready);
  return std::span(ready, spans_.end());
}

[[gnu::always_inline]] inline std::uint32_t SpanSource::name_of_symbol(const trace::Batch& batch,
                                                                       std::uint64_t symbol) {
  const std::uint32_t index = symbols_[{batch.type, symbol}];
  if (index == symbol_names_.size()) [[unlikely]] {
    symbol_names_.push_back(
        name_of(batch.type, reader_.symbol(batch.process, symbol).value_or("")));
  }
  return symbol_names_[index];
}

void SpanSource::take(const trace::Batch& batch) {
  const std::span<Span> spans(grow(taken_, batch.size), batch.size);
  sequences_.insert(sequences_.end(), batch.sequences.begin(), batch.sequences.end());
  const Span model{from_, to_, 0, roles_[batch.type], batch.open};
  const Time* const times = batch.times.data();
  const Time* const durations = batch.durations.data();
  for (std::size_t i = 0; i < spans.size(); ++i) {
    spans[i] = model;
    spans[i].start = std::min(std::max(times[i], model.start), model.end);
    spans[i].end = std::min(std::max(times[i] + durations[i], model.start), model.end);
  }
  if (batch.process != std::exchange(process_, batch.process)) {
    symbols_.clear();
    symbol_names_.clear();
  }
  const std::optional<NameField> field = NameField::of(reader_.types()[batch.type]);
  if (!field) {
    const std::uint32_t name = name_of_symbol(batch, 0);
    for (Span& span : spans) span.name = name;
    return;
  }
  const trace::Column& column = batch.columns[field->place];
  for (std::size_t i = 0; i < batch.size; ++i) {
    spans[i].name = field->is_symbol ? name_of_symbol(batch, column.unsigned_at(i))
                                     : name_of(batch.type, column.bytes_at(i));
  }
}

/// By end; and spans that end together as they stand in the stream, which puts the outer one last.
void SpanSource::put_in_order() {
  if (std::ranges::is_sorted(sequences_)) {
    spans_.swap(taken_);
  } else {
    const auto [least, greatest] = std::ranges::minmax(sequences_);
    constexpr std::uint32_t no_span = ~std::uint32_t{0};
    by_sequence_.assign(greatest - least + 1, no_span);
    for (std::uint32_t i = 0; i < taken_.size(); ++i) by_sequence_[sequences_[i] - least] = i;
    std::size_t count = 0;
    for (const std::uint32_t place : by_sequence_) {
      by_sequence_[count] = place;
      count += place != no_span ? 1 : 0;
    }
    spans_.resize(count);
    for (std::size_t i = 0; i < count; ++i) spans_[i] = taken_[by_sequence_[i]];
  }
  sort_nearly_sorted(std::span(spans_), &Span::end);
  const auto fresh = static_cast<std::ptrdiff_t>(spans_.size());
  spans_.insert(spans_.end(), held_.begin(), held_.end());
  std::ranges::inplace_merge(spans_, spans_.begin() + fresh, {}, &Span::end);
}

std::uint32_t SpanSource::name_of(trace::TypeId type, std::string_view text) {
  const std::string& type_name = reader_.types()[type].name;
  const auto [entry, is_new] = name_ids_.try_emplace(
      {type_name, text.empty() ? type_name : std::string(text), type}, names_.size());
  if (is_new) names_.push_back(entry->first);
  names_[entry->second].type_id = std::min(names_[entry->second].type_id, type);
  return entry->second;
}

}  // namespace telltale::model
