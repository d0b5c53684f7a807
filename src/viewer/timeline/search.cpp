#include "viewer/timeline/search.hpp"

#include <charconv>
#include <unordered_map>

#include "viewer/timeline/blocks.hpp"

namespace telltale::view {
namespace {

Position position_of(const trace::Event& event) {
  return {event.time(), event.stream(), event.sequence()};
}

template <class Visit>
void for_each_starting_at(const trace::Reader& reader, trace::Filter filter, Time time,
                          Visit visit) {
  filter.from = time;
  filter.to = trace::plus(time, 1);
  for (trace::BatchCursor cursor = reader.batches(filter); const auto* batch = cursor.next();) {
    for (std::size_t row = 0; row < batch->size; ++row) {
      if (batch->times[row] == time) visit(trace::Event{batch, row});
    }
  }
}

class Matcher {
 public:
  Matcher(const trace::Reader& reader, const std::string& text) : reader_(reader), text_(text) {
    std::uint64_t address = 0;
    const char* end = text.data() + text.size();
    if (text.starts_with("0x") && std::from_chars(text.data() + 2, end, address, 16).ptr == end) {
      address_ = address;
    }
    for (trace::ProcessId id = 0; id < reader.processes().size(); ++id) {
      labelled_ = labelled_ || reader.has_labels(id);
    }
    for (const trace::EventType& type : reader.types()) wanted_.push_back(fields_to_search(type));
    for (trace::TypeId type = 0; type < wanted_.size(); ++type) {
      if (wanted_[type] != 0U && has_further_title(type))
        wanted_[type] = wanted_[type].value_or(0) | appearances_[type].fields_read();
    }
  }

  /// No field at all stands for a type whose name matches.
  [[nodiscard]] const BlockReader::Wanted& wanted() const { return wanted_; }

  bool matches(const trace::Event& event) {
    std::uint64_t fields = wanted_[event.type()].value_or(0);
    if (fields == 0) return true;
    const analysis::Appearance& look = appearances_[event.type()];
    if (has_further_title(event.type()) && found_in(look.title(look.subject(reader_, event))))
      return true;
    for (; fields != 0; fields &= fields - 1) {
      if (field_matches(event, std::countr_zero(fields))) return true;
    }
    return false;
  }

 private:
  /// Whether its title as drawn could match where neither its type's name nor a field does.
  [[nodiscard]] bool has_further_title(trace::TypeId type) const {
    const analysis::Appearance& look = appearances_[type];
    return look.subject_field() && (!look.subject_is_symbol() || text_.find(':') != text_.npos);
  }

  [[nodiscard]] bool found_in(std::string_view haystack) const {
    const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; };
    const auto alike = [&](char a, char b) { return lower(a) == lower(b); };
    return text_.empty() || std::search(haystack.begin(), haystack.end(), text_.begin(),
                                        text_.end(), alike) != haystack.end();
  }

  [[nodiscard]] std::optional<std::uint64_t> fields_to_search(const trace::EventType& type) const {
    using enum trace::FieldType;
    if (found_in(type.name)) return 0;
    std::uint64_t fields = 0;
    for (std::size_t i = 0; i < type.fields.size(); ++i) {
      const trace::Field& field = type.fields[i];
      const bool named = std::ranges::any_of(field.enumerators,
                                             [&](const auto& one) { return found_in(one.second); });
      if (named || field.type == symbol || field.type == string ||
          (field.type == address && (address_ || labelled_))) {
        fields |= std::uint64_t{1} << i;
      }
    }
    return fields != 0 ? std::optional(fields) : std::nullopt;
  }

  bool field_matches(const trace::Event& event, std::size_t index) {
    const trace::Field& field = reader_.types()[event.type()].fields[index];
    const std::uint64_t value = event.unsigned_at(index);
    switch (field.type) {
      case trace::FieldType::string:
        return found_in(event.bytes_at(index));
      case trace::FieldType::address:
        return value == address_ || found_in(reader_.label(event, value).value_or(""));
      case trace::FieldType::symbol: {
        const auto [known, is_new] =
            symbols_.try_emplace(std::uint64_t{event.process()} << 32 | value);
        if (is_new) known->second = found_in(reader_.symbol(event.process(), value).value_or(""));
        return known->second;
      }
      default:
        return std::ranges::any_of(field.enumerators, [&](const auto& one) {
          return one.first == event.signed_at(index) && found_in(one.second);
        });
    }
  }

  const trace::Reader& reader_;
  std::string_view text_;
  std::vector<analysis::Appearance> appearances_ = analysis::appearances(reader_);
  std::optional<std::uint64_t> address_;
  bool labelled_ = false;
  BlockReader::Wanted wanted_;
  std::unordered_map<std::uint64_t, bool> symbols_;
};

/// The nearest first.
std::vector<BlockRef> blocks_to_search(const trace::Reader& reader, const Search& search,
                                       const BlockReader::Wanted& wanted) {
  std::vector<BlockRef> blocks;
  for (const trace::Block& block : trace::Store::of(reader).blocks) {
    const bool behind =
        search.backwards ? block.from > search.start.time : block.to < search.start.time;
    if (behind || block.stream != search.stream.value_or(block.stream)) continue;
    bool may_match = false;
    for_each_run(reader, block,
                 [&](trace::TypeId type, auto) { may_match |= wanted[type].has_value(); });
    if (may_match) blocks.push_back(&block);
  }
  std::ranges::sort(blocks, [&](BlockRef a, BlockRef b) {
    return search.backwards ? a->to > b->to : a->from < b->from;
  });
  return blocks;
}

}  // namespace

bool visit_event(const trace::Reader& reader, Position position,
                 const std::function<void(const trace::Event&)>& visit) {
  bool found = false;
  if (position.stream >= reader.streams().size()) return false;
  for_each_starting_at(reader, {.streams = std::vector{position.stream}}, position.time,
                       [&](const trace::Event& event) {
                         // An open span moves on in its stream as the events inside it come.
                         const bool has_moved =
                             event.open() && event.sequence() > position.sequence;
                         if (found || (event.sequence() != position.sequence && !has_moved)) return;
                         found = true;
                         visit(event);
                       });
  return found;
}

std::optional<Position> identify(const trace::Reader& reader, const Likeness& likeness) {
  std::optional<Position> best;
  int best_score = -1;
  const trace::Filter filter{reader.find_types(likeness.type), likeness.streams};
  for_each_starting_at(reader, filter, likeness.time, [&](const trace::Event& event) {
    const analysis::Appearance appearance(reader.types()[event.type()]);
    const int score = (appearance.subject(reader, event) == likeness.subject ? 1 : 0) +
                      (event.duration() == likeness.duration ? 1 : 0);
    if (score <= best_score) return;
    best_score = score;
    best = position_of(event);
  });
  return best;
}

std::vector<OpenSpan> open_spans(const trace::Reader& reader) {
  std::vector<BlockRef> last(reader.streams().size());
  for (const trace::Block& block : trace::Store::of(reader).blocks) {
    BlockRef& known = last[block.stream];
    if (known == nullptr || known->first_sequence <= block.first_sequence) known = &block;
  }
  const std::vector<analysis::Appearance> appearances = analysis::appearances(reader);
  BlockReader::Wanted wanted;
  for (trace::TypeId type = 0; type < appearances.size(); ++type) {
    const bool is_span = reader.types()[type].shape == trace::Shape::span;
    wanted.push_back(is_span ? std::optional(appearances[type].fields_read()) : std::nullopt);
  }
  BlockReader blocks(reader, wanted);
  std::vector<OpenSpan> spans;
  for (const BlockRef block : last) {
    if (block == nullptr) continue;
    const trace::Process& process = reader.processes()[reader.streams()[block->stream].process];
    if (process.ending == trace::Ending::closed) continue;
    const auto first = std::ssize(spans);
    for (const trace::Batch& batch : blocks.read(*block, true)) {
      const analysis::Appearance& look = appearances[batch.type];
      for (std::size_t row = 0; batch.open && row < batch.size; ++row) {
        const trace::Event event{&batch, row};
        spans.push_back(
            {position_of(event), event.duration(), look.title(look.subject(reader, event))});
      }
    }
    std::sort(spans.begin() + first, spans.end(),
              [](const OpenSpan& a, const OpenSpan& b) { return a.position < b.position; });
  }
  return spans;
}

std::optional<Position> find_next(const trace::Reader& reader, const Search& search,
                                  const std::stop_token& stop) {
  const auto nearer = [&](const auto& a, const auto& b) {
    return search.backwards ? a > b : a < b;
  };
  Matcher matcher(reader, search.text);
  BlockReader blocks(reader, matcher.wanted());
  std::optional<Position> best;
  for (const BlockRef block : blocks_to_search(reader, search, matcher.wanted())) {
    if (stop.stop_requested()) return std::nullopt;
    if (best && nearer(best->time, search.backwards ? block->to : block->from)) break;
    for (const trace::Batch& batch : blocks.read(*block, true)) {
      for (std::size_t row = 0; row < batch.size; ++row) {
        const Position here = position_of({&batch, row});
        if (!nearer(search.start, here) || (best && !nearer(here, *best))) continue;
        if (matcher.matches({&batch, row})) best = here;
      }
    }
  }
  return best;
}

}  // namespace telltale::view
