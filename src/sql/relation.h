#pragma once

#include <map>
#include <memory>
#include <set>
#include <span>

#include "sql/budget.h"
#include "sql/model_tables.h"
#include "views/common/visit.h"

namespace opscope::sql {

// How a column's cells can be had besides as values.
enum class Storage : uint8_t {
  kValue,
  kInteger,
  kText,  // It lasts as long as the part, and mostly lies at few addresses.
};

// Rows that are in memory together: a model table's for one profile, or all of a view's table.
class Part {
 public:
  virtual ~Part() = default;

  virtual size_t size() const = 0;
  virtual bool is_selected(size_t /*row*/) const { return true; }
  virtual bool selects_all() const { return true; }                    // If false, it still may.
  virtual bool is_all_null(size_t /*column*/) const { return false; }  // Likewise.
  virtual Value cell(size_t row, size_t column) const = 0;
  // Only for a column of Storage::kText. Empty for null.
  virtual std::string_view text(size_t /*row*/, size_t /*column*/) const { return {}; }
  // Only for a column of Storage::kInteger. kUnknown for null.
  virtual int64_t integer(size_t /*row*/, size_t /*column*/) const { return kUnknown; }
  // The same two for many cells at once.
  virtual void texts(std::span<const uint32_t> rows, size_t column, std::string_view* cells) const {
    for (const uint32_t row : rows) *cells++ = text(row, column);
  }
  virtual void integers(std::span<const uint32_t> rows, size_t column, int64_t* cells) const {
    for (const uint32_t row : rows) *cells++ = integer(row, column);
  }
};

struct PartKey {
  int64_t profile = 0;
  int64_t rank = 0;
};

// A table that SQL can read.
struct Relation {
  std::string name;
  std::vector<Column> columns;
  bool is_model = false;  // Then its parts are profiles, and ids tell which part they belong to.
  std::vector<PartKey> parts = {{}};
  std::function<std::shared_ptr<const Part>(PartKey)> open;             // Null for a profile that is left out.
  std::vector<Storage> storage = std::vector<Storage>(columns.size());  // By column.
};

Relation view_relation(std::string name, const std::shared_ptr<const Table>& table);

// The selected profiles of a run, for one thread. Each is loaded when it is first read, and kept if there is room.
class Profiles {
 public:
  // Throws Error if the selection matches nothing.
  Profiles(const Run& run, Selection selection, Budget& budget);

  // It must not outlive this object.
  Relation relation(const ModelTable& table);
  const std::vector<PartKey>& keys() const { return keys_; }
  std::vector<Warning> warnings() const { return visits_.warnings(); }

  struct Loaded {
    std::shared_ptr<const Profile> profile;
    Scope scope;
    SpanPlaces places{*profile};
  };
  // Null if it cannot be read, which becomes a warning, or if it has none of the selected steps.
  std::shared_ptr<const Loaded> load(int64_t index);

 private:
  const Run& run_;
  Selection selection_;
  Budget& budget_;
  Visits visits_;
  std::vector<PartKey> keys_;
  std::map<int64_t, std::weak_ptr<const Loaded>> seen_;
  std::set<int64_t> left_out_;
  std::vector<std::shared_ptr<const Loaded>> kept_;
  size_t kept_bytes_ = 0;
  size_t unreadable_ = 0;
};

}  // namespace opscope::sql
