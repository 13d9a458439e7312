#include "sql/cursor.h"

#include <algorithm>

namespace opscope::sql {
namespace {

Role role_of(const Relation& relation, size_t column) {
  const std::string& name = relation.columns[column].name;
  if (!relation.is_model) return Role::kPlain;
  if (name == "id") return Role::kOwnId;
  if (name == "rank") return Role::kRank;
  if (name == "profile") return Role::kProfile;
  return name.ends_with("_id") ? Role::kOtherId : Role::kPlain;
}

uint32_t hash_of(const Value& value) {
  if (const std::optional<double> number = value.number()) return std::hash<double>()(*number);
  return std::hash<std::string>()(value.text() ? *value.text() : exact_text(value));
}

}  // namespace

VirtualTable::VirtualTable(Relation source, Budget& limits)
    : sqlite3_vtab(), relation(std::move(source)), budget(limits) {
  for (size_t column = 0; column < relation.columns.size(); ++column) roles.push_back(role_of(relation, column));
}

const HashIndex* VirtualTable::index_on(const Part& part, int64_t profile, size_t column) {
  const auto found = indices.try_emplace({profile, column});
  std::optional<HashIndex>& index = found.first->second;
  if (found.second) return nullptr;
  if (index) return &*index;
  budget.take_memory(part.size() * sizeof(HashIndex::value_type));
  index.emplace().reserve(part.size());
  for (size_t row = 0; row < part.size(); ++row) {
    const Value value = part.cell(row, column);
    if (!value.is_null()) index->emplace_back(hash_of(value), row);
  }
  std::ranges::sort(*index);
  return &*index;
}

void Cursor::start() {
  next_part_ = position_ = end_ = 0;
  looked_into_ = kUnknown;
  settle();
}

bool Cursor::open_for_look_up(int64_t profile) {
  const std::vector<PartKey>& parts = table_.relation.parts;
  next_part_ = part_count_;
  ordered_.reset();
  const auto key = std::ranges::lower_bound(parts, profile, {}, &PartKey::profile);
  const bool is_open = key != parts.end() && key->profile == profile && open(*key);
  looked_into_ = is_open ? profile : kUnknown;
  return is_open;
}

bool Cursor::open(PartKey key) {
  if (!part_ || profile_ != key.profile) part_ = table_.relation.open(key);
  profile_ = key.profile;
  size_ = part_ ? part_->size() : 0;
  selects_all_ = part_ && part_->selects_all();
  return part_ != nullptr;
}

void Cursor::settle() {
  while (true) {
    for (; position_ < end_; ++position_) {
      row_ = index_ != nullptr ? (*index_)[position_].second : position_;
      if (ordered_ || takes_every_row_ || may_match(row_)) return;
    }
    if (next_part_ == part_count_) return;
    enter(table_.relation.parts[next_part_++]);
  }
}

bool Cursor::may_hold_rows(PartKey key) const {
  return std::ranges::all_of(constraints, [&](const Constraint& one) {
    const int64_t* wanted = one.value.integer();
    const Role role = table_.roles[one.column];
    if (one.value.is_null()) return false;
    if (wanted == nullptr || role == Role::kPlain || one.comparison != Comparison::kEqual) return true;
    if (role == Role::kRank) return *wanted == key.rank;
    return (role == Role::kProfile ? *wanted : *wanted >> kLocalIdBits) == key.profile;
  });
}

bool Cursor::may_match(size_t row) const {
  const auto may_meet = [&](const Constraint& one) {
    if (one.value.text() != nullptr && table_.relation.storage[one.column] == Storage::kText)
      return one.comparison != Comparison::kEqual || part_->text(row, one.column) == *one.value.text();
    if (one.value.integer() == nullptr) return true;
    const Value cell = part_->cell(row, one.column);
    if (cell.integer() == nullptr) return !cell.is_null();
    const int64_t own = *cell.integer(), wanted = *one.value.integer();
    return one.comparison == Comparison::kEqual     ? own == wanted
           : one.comparison == Comparison::kAtLeast ? own >= wanted
                                                    : own <= wanted;
  };
  return std::ranges::all_of(constraints, may_meet) && (selects_all_ || part_->is_selected(row));
}

void Cursor::enter(PartKey key) {
  position_ = end_ = 0;
  index_ = nullptr;
  ordered_.reset();
  if (!may_hold_rows(key) || !open(key)) return;
  end_ = size_;
  takes_every_row_ = constraints.empty() && selects_all_;
  // Rows that are passed over here take time that SQLite does not count.
  table_.budget.check_time();
  for (const Constraint& one : constraints) {
    const Role role = table_.roles[one.column];
    if (one.comparison == Comparison::kEqual && role != Role::kRank && role != Role::kProfile) narrow_by(one);
  }
  if (!order.empty()) put_in_order();
}

void Cursor::narrow_by(const Constraint& equality) {
  const HashIndex* index = table_.index_on(*part_, profile_, equality.column);
  if (index == nullptr) return;
  const uint32_t hash = hash_of(equality.value);
  const size_t first = std::ranges::lower_bound(*index, hash, {}, &HashIndex::value_type::first) - index->begin();
  const size_t last = std::ranges::upper_bound(*index, hash, {}, &HashIndex::value_type::first) - index->begin();
  if (last - first >= end_ - position_) return;
  index_ = index;
  position_ = first;
  end_ = last;
}

void Cursor::put_in_order() {
  const size_t bytes = RowOrder::most_bytes(end_ - position_, order.size(), table_.relation.columns.size());
  if (bytes > ordered_bytes_) table_.budget.take_memory(bytes - std::exchange(ordered_bytes_, bytes));
  UnfilledVector<uint32_t> rows;
  if (takes_every_row_) {
    rows = parallel_column(end_, [](uint32_t row) { return row; });
  } else {
    for (; position_ < end_; ++position_) {
      const size_t row = index_ != nullptr ? (*index_)[position_].second : position_;
      if (may_match(row)) rows.push_back(row);
    }
  }
  ordered_.emplace(table_.relation, *part_, std::move(rows), order);
  position_ = 0;
  end_ = ordered_->size();
}

}  // namespace opscope::sql
