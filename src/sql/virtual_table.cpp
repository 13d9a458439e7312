#include "sql/virtual_table.h"

#include <sqlite3.h>

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "sql/cursor.h"

namespace opscope::sql {
namespace {

// A plan has two letters for each term: its column, and then a Comparison, or one of these for an order.
constexpr char kFirstLetter = '0', kAscending = '+', kDescending = '-';
constexpr int kMostPlannedColumns = '~' - kFirstLetter;

std::optional<Comparison> comparison_of(int op) {
  if (op == SQLITE_INDEX_CONSTRAINT_EQ) return Comparison::kEqual;
  if (op == SQLITE_INDEX_CONSTRAINT_GT || op == SQLITE_INDEX_CONSTRAINT_GE) return Comparison::kAtLeast;
  if (op == SQLITE_INDEX_CONSTRAINT_LT || op == SQLITE_INDEX_CONSTRAINT_LE) return Comparison::kAtMost;
  return std::nullopt;
}

// Whether the table hands its rows over in the order that is asked for. It sorts by whole columns, so it leaves to
// SQLite the few rows that another table's values pick, and the rows of several parts, which would have to be merged.
bool takes_order(const VirtualTable& table, sqlite3_index_info* info) {
  bool is_whole_scan = table.relation.parts.size() == 1 && info->nOrderBy > 0;
  for (int index = 0; index < info->nConstraint; ++index) {
    sqlite3_value* constant = nullptr;
    const auto& constraint = info->aConstraint[index];
    if (constraint.usable == 0 || !comparison_of(constraint.op)) continue;
    // SQLite scans once for each value of an IN.
    is_whole_scan &=
        sqlite3_vtab_in(info, index, -1) == 0 && sqlite3_vtab_rhs_value(info, index, &constant) == SQLITE_OK;
  }
  return is_whole_scan && std::all_of(info->aOrderBy, info->aOrderBy + info->nOrderBy, [&](const auto& term) {
           return term.iColumn >= 0 && term.iColumn <= kMostPlannedColumns && has_codes(table.relation, term.iColumn);
         });
}

// Joins mostly look a row up by its id, once for each row of another table. That needs no plan, and no second check.
constexpr int kLookUp = 1;

bool plans_look_up(const VirtualTable& table, sqlite3_index_info* info) {
  for (int index = 0; index < info->nConstraint; ++index) {
    const auto& constraint = info->aConstraint[index];
    if (constraint.usable == 0 || constraint.op != SQLITE_INDEX_CONSTRAINT_EQ || constraint.iColumn < 0 ||
        table.roles[constraint.iColumn] != Role::kOwnId)
      continue;
    info->aConstraintUsage[index] = {.argvIndex = 1, .omit = 1};
    info->idxNum = kLookUp;
    info->estimatedCost = 2;
    info->estimatedRows = 1;
    return true;
  }
  return false;
}

// As SQLite compares a value with a column of integers. Negative where no id is equal to it.
int64_t as_id(sqlite3_value* value) {
  if (sqlite3_value_type(value) == SQLITE_INTEGER) return sqlite3_value_int64(value);
  const int type = sqlite3_value_numeric_type(value);
  const int64_t id = sqlite3_value_int64(value);
  return type == SQLITE_INTEGER || (type == SQLITE_FLOAT && static_cast<double>(id) == sqlite3_value_double(value))
             ? id
             : -1;
}

int plan_scan(sqlite3_vtab* base, sqlite3_index_info* info) {
  const VirtualTable& table = *static_cast<VirtualTable*>(base);
  if (plans_look_up(table, info)) return SQLITE_OK;
  std::string plan;
  double rows = table.relation.is_model ? 1e6 : 1e3;
  for (int index = 0; index < info->nConstraint; ++index) {
    const auto& constraint = info->aConstraint[index];
    const std::optional<Comparison> comparison = comparison_of(constraint.op);
    if (constraint.usable == 0 || !comparison || constraint.iColumn < 0 || constraint.iColumn > kMostPlannedColumns ||
        sqlite3_stricmp(sqlite3_vtab_collation(info, index), "BINARY") != 0) {
      continue;
    }
    plan += {static_cast<char>(kFirstLetter + constraint.iColumn), static_cast<char>(*comparison)};
    info->aConstraintUsage[index].argvIndex = static_cast<int>(plan.size() / 2);
    const Role role = table.roles[constraint.iColumn];
    if (comparison == Comparison::kEqual) rows /= role == Role::kOtherId ? 1e4 : role == Role::kPlain ? 10 : 2;
  }
  info->orderByConsumed = takes_order(table, info) ? 1 : 0;
  for (int index = 0; index < info->nOrderBy && info->orderByConsumed != 0; ++index)
    plan += {static_cast<char>(kFirstLetter + info->aOrderBy[index].iColumn),
             info->aOrderBy[index].desc != 0 ? kDescending : kAscending};
  info->idxStr = sqlite3_mprintf("%s", plan.c_str());
  info->needToFreeIdxStr = 1;
  info->estimatedCost = 1 + rows;
  info->estimatedRows = 1 + static_cast<int64_t>(rows);
  return info->idxStr == nullptr ? SQLITE_NOMEM : SQLITE_OK;
}

[[gnu::noinline]] void start_scan(Cursor& cursor, std::string_view plan, sqlite3_value** values) {
  cursor.constraints.clear();
  cursor.order.clear();
  for (size_t index = 0; 2 * index < plan.size(); ++index) {
    const size_t column = plan[2 * index] - kFirstLetter;
    const char term = plan[2 * index + 1];
    if (term == kAscending || term == kDescending) {
      cursor.order.push_back({column, term == kDescending});
      continue;
    }
    const Unit unit = cursor.table().relation.columns[column].unit;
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
    cursor.constraints.push_back({column, static_cast<Comparison>(term), std::move(value)});
  }
  cursor.start();
}

[[gnu::noinline]] void set_value(sqlite3_context* context, Cursor& cursor, size_t column) {
  set_result(context, cursor.part().cell(cursor.row(), column));
}

[[gnu::noinline]] void set_text(sqlite3_context* context, Cursor& cursor, size_t column) {
  const CodedCell coded = cursor.coded_cell(column);
  const std::string_view text = coded.column != nullptr ? coded.text() : cursor.part().text(cursor.row(), column);
  // Of several profiles, one may be dropped while SQLite still holds its text.
  const bool lasts = cursor.table().relation.parts.size() == 1;
  if (!text.empty())
    sqlite3_result_text64(context, text.data(), text.size(), lasts ? SQLITE_STATIC : SQLITE_TRANSIENT, SQLITE_UTF8);
}

// SQLite calls this, and the others below, millions of times. So what is rare or large is kept out of line.
void set_column(sqlite3_context* context, Cursor& cursor, size_t column) {
  const Storage storage = cursor.table().relation.storage[column];
  if (storage == Storage::kText) return set_text(context, cursor, column);
  if (storage == Storage::kValue) return set_value(context, cursor, column);
  const CodedCell coded = cursor.coded_cell(column);
  const int64_t number = coded.column != nullptr ? coded.integer() : cursor.part().integer(cursor.row(), column);
  if (number != kUnknown) sqlite3_result_int64(context, number);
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
  module.xFilter = [](sqlite3_vtab_cursor* base, int kind, const char* plan, int, sqlite3_value** values) {
    return with_cursor(base, [&](Cursor& cursor) {
      kind == kLookUp ? cursor.look_up(as_id(*values)) : start_scan(cursor, plan, values);
    });
  };
  module.xNext = [](sqlite3_vtab_cursor* base) { return with_cursor(base, [](Cursor& cursor) { cursor.advance(); }); };
  module.xEof = [](sqlite3_vtab_cursor* cursor) { return static_cast<Cursor*>(cursor)->at_end() ? 1 : 0; };
  module.xColumn = [](sqlite3_vtab_cursor* base, sqlite3_context* context, int column) {
    return with_cursor(base, [&](Cursor& cursor) { set_column(context, cursor, column); });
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
