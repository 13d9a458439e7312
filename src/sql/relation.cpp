#include "sql/relation.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "base/machine_limits.h"

namespace opscope::sql {
namespace {

// A join across ranks comes back to each profile many times.
constexpr size_t kMostKeptBytes = size_t{2} << 30;

class ViewPart : public Part {
 public:
  explicit ViewPart(std::shared_ptr<const Table> table) : table_(std::move(table)) {}

  size_t size() const override { return table_->rows.size(); }
  Value cell(size_t row, size_t column) const override { return table_->rows[row][column]; }

 private:
  std::shared_ptr<const Table> table_;
};

class ModelPart : public Part {
 public:
  ModelPart(const ModelTable& table, std::shared_ptr<const Profiles::Loaded> loaded, int64_t index)
      : table_(table), loaded_(std::move(loaded)), index_(index), ends_(table.group_sizes(*loaded_->profile)) {
    std::partial_sum(ends_.begin(), ends_.end(), ends_.begin());
  }

  size_t size() const override { return ends_.empty() ? 0 : ends_.back(); }
  bool is_selected(size_t row) const override { return table_.is_selected == nullptr || table_.is_selected(at(row)); }
  bool selects_all() const override {
    return table_.is_selected == nullptr || (table_.selects_by_scope && !loaded_->scope.windows());
  }
  bool is_all_null(size_t column) const override {
    const auto test = table_.fields[column].is_all_null;
    return test != nullptr && test(*loaded_->profile);
  }
  Value cell(size_t row, size_t column) const override {
    const Field& field = table_.fields[column];
    if (field.read_integer == nullptr)
      return field.read != nullptr ? field.read(at(row)) : text_or_null(field.read_text(at(row)));
    const int64_t number = field.read_integer(at(row));
    return number == kUnknown ? Value() : number;
  }
  std::string_view text(size_t row, size_t column) const override { return table_.fields[column].read_text(at(row)); }
  int64_t integer(size_t row, size_t column) const override { return table_.fields[column].read_integer(at(row)); }
  void texts(std::span<const uint32_t> rows, size_t column, std::string_view* cells) const override {
    const Field::ReadText read = table_.fields[column].read_text;
    for_each(rows, [&](const At& row) { *cells++ = read(row); });
  }
  void integers(std::span<const uint32_t> rows, size_t column, int64_t* cells) const override {
    const Field::ReadInteger read = table_.fields[column].read_integer;
    for_each(rows, [&](const At& row) { *cells++ = read(row); });
  }

 private:
  template <typename Take>
  void for_each(std::span<const uint32_t> rows, Take take) const {
    At place{loaded_->scope, *loaded_->profile, loaded_->places, index_};
    for (const uint32_t row : rows) {
      place.row = row;
      ends_.size() == 1 ? take(place) : take(at(row));
    }
  }

  At at(size_t row) const {
    if (row < ends_.front()) return {loaded_->scope, *loaded_->profile, loaded_->places, index_, 0, row};
    const size_t group = std::ranges::upper_bound(ends_, row) - ends_.begin();
    return {loaded_->scope, *loaded_->profile, loaded_->places, index_, group, row - ends_[group - 1]};
  }

  const ModelTable& table_;
  std::shared_ptr<const Profiles::Loaded> loaded_;
  int64_t index_;
  std::vector<size_t> ends_;
};

}  // namespace

Relation view_relation(std::string name, const std::shared_ptr<const Table>& table) {
  return {.name = std::move(name),
          .columns = table->columns,
          .open = [part = std::make_shared<ViewPart>(table)](PartKey) { return part; }};
}

Profiles::Profiles(const Run& run, Selection selection, Budget& budget)
    : run_(run), selection_(std::move(selection)), budget_(budget) {
  const std::vector<int64_t>& ranks = selection_.ranks;
  for (int64_t index = 0; index < std::ssize(run.entries); ++index) {
    const int64_t rank = run.entries[index].rank;
    if (ranks.empty() || std::ranges::count(ranks, rank) > 0) keys_.push_back({index, rank});
  }
  const bool ranks_exist =
      std::ranges::all_of(ranks, [&](int64_t rank) { return std::ranges::count(keys_, rank, &PartKey::rank) > 0; });
  if (ranks_exist && selection_.steps.empty() && selection_.step_marker.empty()) return;
  // A visit that does nothing still checks the selection, in the words that every view uses.
  budget_.set_aside(true, [&] {
    Visits checked;
    visit_profiles({.selection = selection_, .visits = &checked}, run, [](const Scope&) { return nullptr; });
  });
}

Relation Profiles::relation(const ModelTable& table) {
  Relation relation{std::string(table.name), table.columns(), true, keys_, [this, &table](PartKey key) {
                      std::shared_ptr<const Loaded> loaded = load(key.profile);
                      return loaded ? std::make_shared<ModelPart>(table, std::move(loaded), key.profile) : nullptr;
                    }};
  std::ranges::transform(table.fields, relation.storage.begin(), [](const Field& field) {
    return field.read_text != nullptr      ? Storage::kText
           : field.read_integer != nullptr ? Storage::kInteger
                                           : Storage::kValue;
  });
  return relation;
}

std::shared_ptr<const Profiles::Loaded> Profiles::load(int64_t index) {
  if (left_out_.contains(index)) return nullptr;
  const bool is_first_load = !seen_.contains(index);
  std::shared_ptr<const Loaded> loaded = seen_[index].lock();
  if (loaded) return loaded;
  const RunEntry& entry = run_.entries[index];
  try {
    budget_.set_aside(is_first_load, [&] {
      const std::shared_ptr<const Profile> profile = entry.load();
      loaded = std::shared_ptr<const Loaded>(new Loaded{profile, Scope(*profile, selection_)});
    });
    visits_.note(run_, *loaded->profile);
  } catch (const FileError& error) {
    if (++unreadable_ == keys_.size()) throw;
    visits_.note_failure(run_, {"run.unreadable_file", entry.file, 1, fmt::format("Left out: {}.", error.cause())});
  }
  if (!loaded || (!selection_.steps.empty() && loaded->scope.steps().empty())) {
    left_out_.insert(index);
    return nullptr;
  }
  seen_[index] = loaded;
  if (keys_.size() == 1 ||
      kept_bytes_ + loaded->profile->footprint() <= std::min(kMostKeptBytes, usable_memory() / 4)) {
    kept_bytes_ += loaded->profile->footprint();
    kept_.push_back(loaded);
  }
  return loaded;
}

}  // namespace opscope::sql
