#pragma once

#include <sqlite3.h>

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "sql/budget.h"
#include "sql/row_order.h"

namespace opscope::sql {

// What a column's value says about where its row is.
enum class Role : uint8_t { kPlain, kOwnId, kOtherId, kRank, kProfile };

// SQLite builds no index of its own on a virtual table, so without these a join would take quadratic time.
using HashIndex = std::vector<std::pair<uint32_t, uint32_t>>;  // Hashes and their rows, sorted.

struct VirtualTable : sqlite3_vtab {
  VirtualTable(Relation source, Budget& limits);

  // Null the first time, when one scan is cheaper.
  const HashIndex* index_on(const Part& part, int64_t profile, size_t column);

  Relation relation;
  Budget& budget;
  std::vector<Role> roles;  // By column.
  std::map<std::pair<int64_t, size_t>, std::optional<HashIndex>> indices;
};

enum class Comparison : char { kEqual = '=', kAtLeast = '>', kAtMost = '<' };

// Constraints only narrow the rows that are offered. SQLite checks each row against them again.
struct Constraint {
  size_t column = 0;
  Comparison comparison = Comparison::kEqual;
  Value value;
};

// Goes through the rows of a virtual table that may meet the constraints, part by part.
class Cursor : public sqlite3_vtab_cursor {
 public:
  explicit Cursor(VirtualTable& table) : sqlite3_vtab_cursor(), table_(table) {}

  // Fill these, then call start(). They are kept so that a join allocates nothing for each row.
  std::vector<Constraint> constraints;
  std::vector<OrderKey> order;  // Only for a table of one part.

  void start();
  // In place of those: only the row with this id.
  void look_up(int64_t id) {
    position_ = end_ = 0;
    row_ = static_cast<uint32_t>(id);
    if (id >> kLocalIdBits != looked_into_ && !open_for_look_up(id >> kLocalIdBits)) return;
    if (row_ < size_ && (selects_all_ || part_->is_selected(row_))) end_ = 1;
  }
  void advance() {
    if (++position_ >= end_) return next_part_ < part_count_ ? settle() : void();
    if (!ordered_) takes_every_row_ ? void(row_ = position_) : settle();
  }
  bool at_end() const { return position_ >= end_; }
  const Part& part() const { return *part_; }
  size_t row() { return ordered_ ? ordered_->row(position_) : row_; }
  CodedCell coded_cell(size_t column) { return ordered_ ? ordered_->cell_ahead(column, position_) : CodedCell(); }
  int64_t row_id() { return profile_ << kLocalIdBits | static_cast<int64_t>(row()); }
  VirtualTable& table() const { return table_; }

 private:
  void settle();
  bool may_hold_rows(PartKey key) const;
  bool may_match(size_t row) const;
  bool open(PartKey key);
  bool open_for_look_up(int64_t profile);
  void enter(PartKey key);
  void narrow_by(const Constraint& equality);
  void put_in_order();

  VirtualTable& table_;
  size_t part_count_ = table_.relation.parts.size();
  size_t next_part_ = 0;
  std::shared_ptr<const Part> part_;
  int64_t profile_ = 0;
  size_t size_ = 0;  // This and the next are the part's.
  bool selects_all_ = false;
  int64_t looked_into_ = kUnknown;  // The profile of the look-up before.
  const HashIndex* index_ = nullptr;
  std::optional<RowOrder> ordered_;
  size_t ordered_bytes_ = 0;      // The most that was counted for it.
  bool takes_every_row_ = false;  // Of the part.
  size_t position_ = 0;
  size_t end_ = 0;
  size_t row_ = 0;
};

}  // namespace opscope::sql
