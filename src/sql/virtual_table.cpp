#include "sql/virtual_table.h"

#include <sqlite3.h>

#include <algorithm>
#include <cstring>

#include "base/error.h"

namespace opscope::sql {
namespace {

// What a column's value says about where its row is.
enum class Role : uint8_t { kPlain, kOwnId, kOtherId, kRank, kProfile };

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

// SQLite builds no index of its own on a virtual table, so without these a join would take quadratic time.
using HashIndex = std::vector<std::pair<uint32_t, uint32_t>>;  // Hashes and their rows, sorted.

struct VirtualTable : sqlite3_vtab {
  VirtualTable(Relation source, Budget& limits) : sqlite3_vtab(), relation(std::move(source)), budget(limits) {}

  // Null the first time, when one scan is cheaper.
  const HashIndex* index_on(const Part& part, int64_t profile, size_t column) {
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

  Relation relation;
  Budget& budget;
  std::map<std::pair<int64_t, size_t>, std::optional<HashIndex>> indices;
};

struct Equality {
  size_t column = 0;
  Role role = Role::kPlain;
  Value value;
};

// Equalities only narrow the rows that are offered. SQLite checks each row against them again.
class Cursor : public sqlite3_vtab_cursor {
 public:
  explicit Cursor(VirtualTable& table) : sqlite3_vtab_cursor(), table_(table) {}

  void start(std::vector<Equality> equalities) {
    table_.budget.check_time();
    equalities_ = std::move(equalities);
    next_part_ = position_ = end_ = 0;
    settle();
  }
  void advance() {
    ++position_;
    settle();
  }
  bool at_end() const { return position_ >= end_; }
  Value cell(size_t column) const { return part_->cell(row(), column); }
  int64_t row_id() const { return profile_ << kLocalIdBits | static_cast<int64_t>(row()); }
  VirtualTable& table() const { return table_; }

 private:
  size_t row() const { return index_ != nullptr ? (*index_)[position_].second : position_; }

  void settle() {
    while (true) {
      while (position_ < end_ && !part_->is_selected(row())) ++position_;
      if (position_ < end_ || next_part_ == table_.relation.parts.size()) return;
      enter(table_.relation.parts[next_part_++]);
    }
  }

  bool may_hold_rows(PartKey key) const {
    return std::ranges::all_of(equalities_, [&](const Equality& one) {
      const int64_t* wanted = one.value.integer();
      if (one.value.is_null()) return false;
      if (wanted == nullptr || one.role == Role::kPlain) return true;
      if (one.role == Role::kRank) return *wanted == key.rank;
      return (one.role == Role::kProfile ? *wanted : *wanted >> kLocalIdBits) == key.profile;
    });
  }

  void enter(PartKey key) {
    position_ = end_ = 0;
    index_ = nullptr;
    if (!may_hold_rows(key)) return;
    if (!part_ || profile_ != key.profile) part_ = table_.relation.open(key);
    profile_ = key.profile;
    if (!part_) return;
    end_ = part_->size();
    for (const Equality& one : equalities_) {
      if (one.role != Role::kOwnId || !one.value.integer()) continue;
      position_ = static_cast<uint32_t>(*one.value.integer());
      end_ = std::min(end_, position_ + 1);
      return;
    }
    for (const Equality& one : equalities_) {
      if (one.role != Role::kRank && one.role != Role::kProfile) narrow_by(one);
    }
  }

  void narrow_by(const Equality& equality) {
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

  VirtualTable& table_;
  std::vector<Equality> equalities_;
  size_t next_part_ = 0;
  std::shared_ptr<const Part> part_;
  int64_t profile_ = 0;
  const HashIndex* index_ = nullptr;
  size_t position_ = 0;
  size_t end_ = 0;
};

// The plan is a letter for each column that is compared with a value.
constexpr char kFirstLetter = '0';
constexpr int kMostPlannedColumns = '~' - kFirstLetter;

int plan_scan(sqlite3_vtab* base, sqlite3_index_info* info) {
  const Relation& relation = static_cast<VirtualTable*>(base)->relation;
  std::string plan;
  double rows = relation.is_model ? 1e6 : 1e3;
  for (int index = 0; index < info->nConstraint; ++index) {
    const auto& constraint = info->aConstraint[index];
    if (constraint.usable == 0 || constraint.op != SQLITE_INDEX_CONSTRAINT_EQ || constraint.iColumn < 0 ||
        constraint.iColumn > kMostPlannedColumns ||
        sqlite3_stricmp(sqlite3_vtab_collation(info, index), "BINARY") != 0) {
      continue;
    }
    plan += static_cast<char>(kFirstLetter + constraint.iColumn);
    info->aConstraintUsage[index].argvIndex = static_cast<int>(plan.size());
    const Role role = role_of(relation, constraint.iColumn);
    rows /= role == Role::kOwnId ? 1e6 : role == Role::kOtherId ? 1e4 : role == Role::kPlain ? 10 : 2;
  }
  info->idxStr = sqlite3_mprintf("%s", plan.c_str());
  info->needToFreeIdxStr = 1;
  info->estimatedCost = 1 + rows;
  info->estimatedRows = 1 + static_cast<int64_t>(rows);
  return info->idxStr == nullptr ? SQLITE_NOMEM : SQLITE_OK;
}

std::vector<Equality> planned_equalities(const Relation& relation, std::string_view plan, sqlite3_value** values) {
  std::vector<Equality> equalities;
  for (size_t index = 0; index < plan.size(); ++index) {
    const size_t column = plan[index] - kFirstLetter;
    const Unit unit = relation.columns[column].unit;
    const bool holds_text = unit == Unit::kText || unit == Unit::kSymbol;
    sqlite3_value* given = values[index];
    const int type = sqlite3_value_type(given);
    Value value;
    if (type == SQLITE_TEXT && holds_text) {
      const auto* text = reinterpret_cast<const char*>(sqlite3_value_text(given));
      value = std::string_view(text, sqlite3_value_bytes(given));
    } else if (type == SQLITE_INTEGER && !holds_text) {
      value = sqlite3_value_int64(given);
    } else if (type == SQLITE_FLOAT && !holds_text) {
      value = sqlite3_value_double(given);
    } else if (type != SQLITE_NULL) {
      continue;  // SQLite converts between text and numbers by rules of its own, so leave that to it.
    }
    equalities.push_back({column, role_of(relation, column), std::move(value)});
  }
  return equalities;
}

void set_result(sqlite3_context* context, const Value& value) {
  if (value.integer()) return sqlite3_result_int64(context, *value.integer());
  if (value.real()) return sqlite3_result_double(context, *value.real());
  if (value.is_null()) return;
  const std::string listed = value.list() ? exact_text(value) : "";
  const std::string& text = value.list() ? listed : *value.text();
  sqlite3_result_text64(context, text.data(), text.size(), SQLITE_TRANSIENT, SQLITE_UTF8);
}

template <typename Work>
int with_cursor(sqlite3_vtab_cursor* base, Work work) {
  Cursor& cursor = *static_cast<Cursor*>(base);
  return cursor.table().budget.guard([&] { work(cursor); }) ? SQLITE_OK : SQLITE_ERROR;
}

// Without xCreate, a module is itself a table.
sqlite3_module read_only_module() {
  sqlite3_module module{};
  module.xConnect = [](sqlite3* connection, void* data, int, const char* const*, sqlite3_vtab** out, char**) {
    auto* table = static_cast<VirtualTable*>(data);
    *out = table;
    return sqlite3_declare_vtab(connection, table_definition("x", table->relation.columns).c_str());
  };
  module.xBestIndex = plan_scan;
  module.xDisconnect = [](sqlite3_vtab*) { return SQLITE_OK; };
  module.xOpen = [](sqlite3_vtab* table, sqlite3_vtab_cursor** out) {
    *out = new (std::nothrow) Cursor(*static_cast<VirtualTable*>(table));
    return *out == nullptr ? SQLITE_NOMEM : SQLITE_OK;
  };
  module.xClose = [](sqlite3_vtab_cursor* cursor) {
    delete static_cast<Cursor*>(cursor);
    return SQLITE_OK;
  };
  module.xFilter = [](sqlite3_vtab_cursor* base, int, const char* plan, int, sqlite3_value** values) {
    return with_cursor(
        base, [&](Cursor& cursor) { cursor.start(planned_equalities(cursor.table().relation, plan, values)); });
  };
  module.xNext = [](sqlite3_vtab_cursor* base) { return with_cursor(base, [](Cursor& cursor) { cursor.advance(); }); };
  module.xEof = [](sqlite3_vtab_cursor* cursor) { return static_cast<Cursor*>(cursor)->at_end() ? 1 : 0; };
  module.xColumn = [](sqlite3_vtab_cursor* base, sqlite3_context* context, int column) {
    return with_cursor(base, [&](const Cursor& cursor) { set_result(context, cursor.cell(column)); });
  };
  module.xRowid = [](sqlite3_vtab_cursor* cursor, sqlite3_int64* out) {
    *out = static_cast<Cursor*>(cursor)->row_id();
    return SQLITE_OK;
  };
  return module;
}

}  // namespace

void add_virtual_table(sqlite3* connection, Relation relation, Budget& budget) {
  static const sqlite3_module kModule = read_only_module();
  const std::string name = relation.name;
  // SQLite owns the table from here on, even if the call fails.
  const int status =
      sqlite3_create_module_v2(connection, name.c_str(), &kModule, new VirtualTable(std::move(relation), budget),
                               [](void* table) { delete static_cast<VirtualTable*>(table); });
  if (status != SQLITE_OK) budget.fail_for_memory();
}

}  // namespace opscope::sql
