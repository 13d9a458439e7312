#include "views/memory/records.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/units.h"
#include "views/common/tally.h"

namespace opscope {
namespace {

// A snapshot may have millions of entries, and a row takes ten times the memory of its entry.
constexpr size_t kMostSnapshotRows = 50'000;

std::string_view pool_name(bool reserved) { return reserved ? "reserved" : "allocated"; }

void add_levels(const RecordedSpace& from, Table& table) {
  const Nanos origin = memory_origin(from.scope.profile(), from.space);
  const std::string place = from.use.place();
  std::vector<const MemoryLevel*> levels;
  for (const MemoryLevel& level : from.space.levels) {
    if (from.scope.contains_time(level.time)) levels.push_back(&level);
  }
  const size_t stride = from.space.is_snapshot ? levels.size() / kMostSnapshotRows + 1 : 1;
  if (stride > 1) table.note = "Each row is the highest of several entries. The SQL table memory_samples has them all.";
  for (size_t first = 0; first < levels.size(); first += stride) {
    const std::span<const MemoryLevel*> merged =
        std::span(levels).subspan(first, std::min(stride, levels.size() - first));
    const MemoryLevel& level = **std::ranges::max_element(merged, {}, &MemoryLevel::allocated);
    table.add_row(
        space_row(from.use, {level.time - origin, known_or_null(level.allocated), known_or_null(level.reserved),
                             known_or_null(level.peak_allocated), known_or_null(level.peak_reserved), place}));
  }
}

bool lives_in(const Scope& scope, const Allocation& block) {
  if (!scope.windows()) return true;
  const Nanos start = block.allocated_at == kUnknown ? -kLatestTime : block.allocated_at;
  return !scope.windows()->clipped({start, block.freed_at == kUnknown ? kLatestTime : block.freed_at + 1}).empty();
}

void add_blocks(const RecordedSpace& from, bool reserved, int64_t least, int64_t most, Table& table) {
  const Nanos origin = memory_origin(from.scope.profile(), from.space);
  const auto since_start = [&](Nanos time) { return time == kUnknown ? Value() : Value(time - origin); };
  const std::vector<Allocation>& blocks = reserved ? from.space.reservations : from.space.allocations;
  std::vector<size_t> listed;
  for (size_t index = 0; index < blocks.size(); ++index) {
    const Allocation& block = blocks[index];
    if (block.bytes >= least && block.bytes <= most && lives_in(from.scope, block)) listed.push_back(index);
  }
  if (from.space.is_snapshot && listed.size() > kMostSnapshotRows) {
    std::ranges::stable_sort(listed, std::greater<>(), [&](size_t index) { return blocks[index].bytes; });
    listed.resize(kMostSnapshotRows);
    table.note = fmt::format("Only a space's {} largest blocks were looked at. The SQL table allocations has them all.",
                             grouped_digits(kMostSnapshotRows));
  }
  for (const size_t index : listed) {
    const Allocation& block = blocks[index];
    const bool whole = block.allocated_at != kUnknown && block.freed_at != kUnknown;
    table.add_row(space_row(
        from.use,
        {text_or_null(from.owners.allocator(block)), pool_name(reserved), block.bytes, since_start(block.allocated_at),
         since_start(block.freed_at), whole ? Value(block.freed_at - block.allocated_at) : Value(),
         text_or_null(from.owners.releaser(block)), reserved ? Value() : Value(bool{from.alive_at_peak[index]}),
         known_or_null(block.address), text_or_null(from.owners.module(block)),
         text_or_null(from.owners.source(block))}));
  }
}

void add_operators(const RecordedSpace& from, bool reserved, Table& table) {
  struct Traffic {
    int64_t allocations = 0, frees = 0, allocated = 0, freed = 0;
  };
  std::map<std::string_view, Traffic> operators;
  for (const Allocation& block : reserved ? from.space.reservations : from.space.allocations) {
    if (block.allocated_at != kUnknown && from.scope.contains_time(block.allocated_at)) {
      Traffic& traffic = operators[from.owners.allocator(block)];
      traffic.allocations += 1;
      traffic.allocated += block.bytes;
    }
    if (block.freed_at != kUnknown && from.scope.contains_time(block.freed_at)) {
      Traffic& traffic = operators[from.owners.releaser(block)];
      traffic.frees += 1;
      traffic.freed += block.bytes;
    }
  }
  for (const auto& [name, traffic] : operators) {
    table.add_row(space_row(from.use, {name, pool_name(reserved), traffic.allocations, traffic.frees, traffic.allocated,
                                       traffic.freed, traffic.allocated - traffic.freed}));
  }
}

void take_rows(Table& from, Table& to) {
  if (to.note.empty()) to.note = from.note;
  to.rows.insert(to.rows.end(), std::make_move_iterator(from.rows.begin()), std::make_move_iterator(from.rows.end()));
}

}  // namespace

std::vector<Column> space_columns(const std::vector<Column>& more) {
  std::vector<Column> columns = {{"rank", Unit::kId, "Rank"},
                                 {"capture", Unit::kId, "Capture"},
                                 {"device", Unit::kId, "Device"},
                                 {"space", Unit::kText, "Space"}};
  columns.insert(columns.end(), more.begin(), more.end());
  return columns;
}

Row space_row(const SpaceUse& use, std::initializer_list<Value> more) {
  Row row = {use.rank, use.capture, use.device, use.name};
  row.insert(row.end(), more);
  return row;
}

MemoryRecords::MemoryRecords()
    : levels{.name = "memory_levels",
             .title = "Memory over time",
             .columns = space_columns({{"time_ns", Unit::kNanos, "Time"},
                                       {"allocated_bytes", Unit::kBytes, "Allocated"},
                                       {"reserved_bytes", Unit::kBytes, "Reserved"},
                                       {"high_water_bytes", Unit::kBytes, "Most allocated yet"},
                                       {"high_water_reserved_bytes", Unit::kBytes, "Most reserved yet"},
                                       {"place", Unit::kText, "Place", kDetail}}),
             .text_rows = 0},
      blocks{.name = "memory_blocks",
             .title = "Blocks",
             .columns = space_columns({{"operator", Unit::kText, "Allocated by", kSpanName},
                                       {"pool", Unit::kText, "Pool"},
                                       {"bytes", Unit::kBytes, "Size", kAdditive},
                                       {"allocated_at_ns", Unit::kNanos, "Allocated at", kDuringCall},
                                       {"freed_at_ns", Unit::kNanos, "Freed at", kDetail},
                                       {"lifetime_ns", Unit::kNanos, "Lifetime"},
                                       {"freed_by", Unit::kText, "Freed by", kOptional},
                                       {"alive_at_peak", Unit::kBoolean, "At peak", kOptional},
                                       {"address", Unit::kAddress, "Address", kOptional},
                                       {"module", Unit::kText, "Module", kDetail},
                                       {"source", Unit::kText, "In", kDetail}}),
             .text_rows = 0},
      by_operator{.name = "memory_by_op",
                  .title = "By operator",
                  .columns = space_columns({{"operator", Unit::kText, "Operator", kSpanName},
                                            {"pool", Unit::kText, "Pool"},
                                            {"allocations", Unit::kCount, "Allocations", kAdditive},
                                            {"frees", Unit::kCount, "Frees", kAdditive | kOptional},
                                            {"allocated_bytes", Unit::kBytes, "Allocated", kAdditive},
                                            {"freed_bytes", Unit::kBytes, "Freed", kAdditive | kOptional},
                                            {"increase_bytes", Unit::kBytes, "Increase", kAdditive}}),
                  .text_rows = 0} {}

void MemoryRecords::merge(MemoryRecords&& other) {
  take_rows(other.levels, levels);
  take_rows(other.blocks, blocks);
  take_rows(other.by_operator, by_operator);
}

void add_records(const RecordedSpace& from, int64_t least, int64_t most, MemoryRecords& records) {
  add_levels(from, records.levels);
  for (const bool reserved : {false, true}) {
    add_blocks(from, reserved, least, most, records.blocks);
    add_operators(from, reserved, records.by_operator);
  }
}

}  // namespace opscope
