#include "sql/partial_aggregates.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include <array>
#include <atomic>

#include "base/parallel.h"

namespace opscope::sql {
namespace {

constexpr size_t kRowsAtOnce = 512;
using Cells = std::array<int64_t, kRowsAtOnce>;

struct Aggregation {
  Relation source;
  std::vector<size_t> keys;
  std::vector<PartialAggregate> partials;

  // Numbers that are equal only where the cells are, and kUnknown for null. Text is told by where it lies.
  void read_keys(const Part& part, std::span<const uint32_t> rows, size_t column, int64_t* cells) const {
    if (source.storage[column] == Storage::kInteger) return part.integers(rows, column, cells);
    std::array<std::string_view, kRowsAtOnce> texts;
    part.texts(rows, column, texts.data());
    for (size_t place = 0; place < rows.size(); ++place)
      cells[place] = texts[place].empty() ? kUnknown : reinterpret_cast<intptr_t>(texts[place].data());
  }

  // Of each row by itself.
  void read_partials(const Part& part, std::span<const uint32_t> rows, size_t index, int64_t* cells) const {
    const PartialAggregate& partial = partials[index];
    if (!partial.column) return void(std::fill_n(cells, rows.size(), 1));
    read_keys(part, rows, *partial.column, cells);
    if (partial.kind == PartialAggregate::kCount)
      std::transform(cells, cells + rows.size(), cells, [](int64_t cell) { return cell == kUnknown ? 0 : 1; });
  }
};

// False if a sum overflows.
bool fold(PartialAggregate::Kind kind, int64_t cell, int64_t& figure) {
  if (cell == kUnknown) return true;
  if (figure != kUnknown && (kind == PartialAggregate::kCount || kind == PartialAggregate::kSum))
    return !__builtin_add_overflow(figure, cell, &figure) && figure != kUnknown;
  if (figure == kUnknown || (cell < figure) == (kind == PartialAggregate::kMin)) figure = cell;
  return true;
}

// Sets of rows that agree in the keys, in the order of their first rows.
struct Groups {
  std::vector<uint32_t> first_rows;
  std::vector<int64_t> figures;  // Each group's partial aggregates in turn.
};

class Grouper {
 public:
  Grouper(const Aggregation& aggregation, const Part& part)
      : aggregation_(aggregation), part_(part), numbers_(aggregation.keys.size()) {}

  // False if a sum overflows.
  bool add(std::span<const uint32_t> rows) {
    std::array<uint32_t, kRowsAtOnce> group_of{};
    Cells cells;
    for (size_t key = 0; key < numbers_.size(); ++key) {
      aggregation_.read_keys(part_, rows, aggregation_.keys[key], cells.data());
      for (size_t place = 0; place < rows.size(); ++place)
        group_of[place] =
            numbers_[key].try_emplace({cells[place], group_of[place]}, numbers_[key].size()).first->second;
    }
    for (size_t place = 0; place < rows.size(); ++place) {
      if (group_of[place] == groups.first_rows.size()) groups.first_rows.push_back(rows[place]);
    }
    const size_t count = aggregation_.partials.size();
    groups.figures.resize(groups.first_rows.size() * count, kUnknown);
    bool fits = true;
    for (size_t index = 0; index < count; ++index) {
      aggregation_.read_partials(part_, rows, index, cells.data());
      const PartialAggregate::Kind kind = aggregation_.partials[index].kind;
      for (size_t place = 0; place < rows.size(); ++place)
        fits &= fold(kind, cells[place], groups.figures[group_of[place] * count + index]);
    }
    return fits;
  }

  Groups groups;

 private:
  const Aggregation& aggregation_;
  const Part& part_;
  // For each key: from its cell, and the number that the keys before it gave a row, to the next such number.
  std::vector<absl::flat_hash_map<std::pair<int64_t, uint32_t>, uint32_t>> numbers_;
};

// Each range of rows is grouped by itself, and SQLite merges the rest. Null where that would spare it too little.
std::shared_ptr<const Groups> groups_of(const Aggregation& aggregation, const Part& part) {
  constexpr size_t kMostCellsOfARange = 1 << 16;
  const size_t most_groups = kMostCellsOfARange / std::max<size_t>(aggregation.partials.size(), 4);
  std::atomic<bool> gave_up = false;
  const bool selects_all = part.selects_all();
  const std::vector<Groups> ranges = RowRanges(0, part.size()).map([&](size_t row, size_t last) {
    Grouper grouper(aggregation, part);
    std::array<uint32_t, kRowsAtOnce> rows;
    while (row < last && !gave_up) {
      size_t count = 0;
      for (; row < last && count < rows.size(); ++row) {
        if (selects_all || part.is_selected(row)) rows[count++] = row;
      }
      if (!grouper.add({rows.data(), count}) || grouper.groups.first_rows.size() > most_groups) gave_up = true;
    }
    return std::move(grouper.groups);
  });
  if (gave_up) return nullptr;
  const auto all = std::make_shared<Groups>();
  for (const Groups& range : ranges) {
    all->first_rows.insert(all->first_rows.end(), range.first_rows.begin(), range.first_rows.end());
    all->figures.insert(all->figures.end(), range.figures.begin(), range.figures.end());
  }
  return all;
}

// Without groups, each row stands for itself.
class MergedPart : public Part {
 public:
  MergedPart(const Aggregation& aggregation, std::shared_ptr<const Part> source, std::shared_ptr<const Groups> groups)
      : aggregation_(aggregation), source_(std::move(source)), groups_(std::move(groups)) {}

  bool has_groups() const { return groups_ != nullptr; }
  size_t size() const override { return groups_ ? groups_->first_rows.size() : source_->size(); }
  bool is_selected(size_t row) const override { return groups_ || source_->is_selected(row); }
  bool selects_all() const override { return groups_ || source_->selects_all(); }
  Value cell(size_t row, size_t column) const override {
    if (column < own_columns_) return source_->cell(source_row(row), column);
    const int64_t figure = integer(row, column);
    return figure == kUnknown ? Value() : figure;
  }
  std::string_view text(size_t row, size_t column) const override { return source_->text(source_row(row), column); }
  int64_t integer(size_t row, size_t column) const override {
    if (column < own_columns_) return source_->integer(source_row(row), column);
    if (groups_) return groups_->figures[row * aggregation_.partials.size() + column - own_columns_];
    const PartialAggregate& partial = aggregation_.partials[column - own_columns_];
    if (!partial.column) return 1;
    if (partial.kind != PartialAggregate::kCount) return source_->integer(row, *partial.column);
    return source_->cell(row, *partial.column).is_null() ? 0 : 1;
  }

 private:
  size_t source_row(size_t row) const { return groups_ ? groups_->first_rows[row] : row; }

  const Aggregation& aggregation_;
  size_t own_columns_ = aggregation_.source.columns.size();
  std::shared_ptr<const Part> source_;
  std::shared_ptr<const Groups> groups_;
};

// SQLite scans a table once for each value of an IN, so groups that are asked for twice are kept. So are those of a
// table's only part.
class GroupsOfParts {
 public:
  GroupsOfParts(Aggregation aggregation, Budget& budget) : aggregation_(std::move(aggregation)), budget_(budget) {}

  std::shared_ptr<const MergedPart> open(PartKey key) {
    const std::shared_ptr<const Part> part = aggregation_.source.open(key);
    if (!part) return nullptr;
    const auto found = kept_.try_emplace(key.profile);
    std::optional<std::shared_ptr<const Groups>>& kept = found.first->second;
    const std::shared_ptr<const Groups> groups = kept ? *kept : groups_of(aggregation_, *part);
    if (!kept && (!found.second || aggregation_.source.parts.size() == 1)) {
      if (groups)
        budget_.take_memory(std::span(groups->first_rows).size_bytes() + std::span(groups->figures).size_bytes());
      kept = groups;
    }
    return std::make_shared<MergedPart>(aggregation_, part, groups);
  }

 private:
  Aggregation aggregation_;
  Budget& budget_;
  std::map<int64_t, std::optional<std::shared_ptr<const Groups>>> kept_;
};

}  // namespace

std::string partial_column_name(size_t index) { return fmt::format("partial aggregate {}", index); }

std::optional<Relation> merged_rows(const Relation& source, std::vector<size_t> keys,
                                    std::vector<PartialAggregate> partials, Budget& budget) {
  Relation merged = source;
  for (size_t index = 0; index < partials.size(); ++index)
    merged.columns.push_back({partial_column_name(index), Unit::kCount});
  merged.storage.resize(merged.columns.size(), Storage::kInteger);
  const auto parts = std::make_shared<GroupsOfParts>(Aggregation{source, std::move(keys), std::move(partials)}, budget);
  if (source.parts.size() == 1) {
    const std::shared_ptr<const MergedPart> only = parts->open(source.parts.front());
    if (!only || !only->has_groups()) return std::nullopt;
  }
  merged.open = [parts](PartKey key) { return parts->open(key); };
  return merged;
}

}  // namespace opscope::sql
