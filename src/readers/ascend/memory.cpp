#include "readers/ascend/memory.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "io/csv.h"
#include "readers/ascend/files.h"
#include "readers/common/repair_problems.h"

namespace opscope::ascend {
namespace {

constexpr std::string_view kFrameworkSpace = "device";
constexpr std::string_view kCannSpace = "cann";
constexpr std::string_view kCannPrefix = "cann::";
constexpr int64_t kMostBytes = int64_t{1} << 50;

int64_t checked_bytes(std::optional<int64_t> bytes) {
  return bytes && *bytes > -kMostBytes && *bytes < kMostBytes ? *bytes : kUnknown;
}

// The framework's tables have MB and msprof's have KB. Both are powers of two.
class SizeColumn {
 public:
  SizeColumn(CsvRows& rows, std::string_view name) : rows_(rows), column_(rows.column(fmt::format("{}(MB)", name))) {
    if (column_) return;
    column_ = rows.column(fmt::format("{}(KB)", name));
    unit_ = 1 << 10;
  }

  int64_t bytes() const {
    const std::optional<double> size = rows_.number(column_);
    return size && std::abs(*size * unit_) < kMostBytes ? std::llround(*size * unit_) : kUnknown;
  }

 private:
  CsvRows& rows_;
  CsvRows::Column column_;
  double unit_ = 1 << 20;
};

void add_reserved_sample(std::string_view holder, Nanos time, int64_t bytes, Capture& capture) {
  const StringId name = capture.strings.intern(fmt::format("Reserved by {} (bytes)", holder));
  capture.builder.add_counter_sample(capture.strings.intern("NPU MEM"), name, time, static_cast<double>(bytes));
}

// "PTA+GE" is the sum of two other components, and "APP" is the whole process, for which only reserved is known.
void add_level(std::string_view component, std::optional<int64_t> device, const MemoryLevel& level, Capture& capture) {
  if (contains(component, "+")) return;
  const std::string word = lower(component);
  if (word == "app" || level.allocated == kUnknown) {
    if (level.reserved == kUnknown) return;
    return add_reserved_sample(word == "app" ? "the process" : component, level.time, level.reserved, capture);
  }
  const std::string_view space = word == "ge" ? kCannSpace : word == "workspace" ? word : kFrameworkSpace;
  capture.memory_space(capture.strings.intern(space), device).levels.push_back(level);
}

// Returns false for a block without a size or any time.
bool add_block(MemoryBlock block, std::string_view name, bool of_cann, Capture& capture) {
  Allocation& allocation = block.allocation;
  if (allocation.bytes == kUnknown || (allocation.allocated_at == kUnknown && allocation.freed_at == kUnknown)) {
    return false;
  }
  if (name.starts_with(kCannPrefix)) name.remove_prefix(kCannPrefix.size());
  allocation.bytes = std::abs(allocation.bytes);
  allocation.owner_name = capture.strings.intern(name);
  block.space = capture.strings.intern(of_cann ? kCannSpace : kFrameworkSpace);
  if (block.after_allocation.allocated != kUnknown) block.after_allocation.time = allocation.allocated_at;
  if (block.after_release.allocated != kUnknown) block.after_release.time = allocation.freed_at;
  capture.blocks.push_back(block);
  return true;
}

// msprof has only CANN's own allocations and releases, a row for each.
void read_cann_events(const SqliteFile& database, const DatabaseStrings& names, Capture& capture) {
  const DatabaseStrings kinds(database, "ENUM_MEMORY", capture.strings);
  absl::flat_hash_map<std::pair<int64_t, std::optional<int64_t>>, size_t> alive;
  SqliteRows rows = database.rows("NPU_OP_MEM", {"operatorName", "addr", "type", "size", "timestampNs", "totalAllocate",
                                                 "totalReserve", "deviceId"});
  while (rows.next()) {
    const Nanos time = checked_time(rows.integer(4)).value_or(kUnknown);
    const int64_t address = rows.integer(1).value_or(kUnknown), size = checked_bytes(rows.integer(3));
    const MemoryLevel level{time, checked_bytes(rows.integer(5)), checked_bytes(rows.integer(6))};
    const bool releases = (kinds.empty() ? names : kinds).text(rows, 2) == "release" || size < 0;
    const auto known = alive.find({address, rows.integer(7)});
    if (releases && known != alive.end()) {
      capture.blocks[known->second].allocation.freed_at = time;
      if (level.allocated != kUnknown) capture.blocks[known->second].after_release = level;
      alive.erase(known);
      continue;
    }
    MemoryBlock block{.device = rows.integer(7),
                      .allocation = {address, size, releases ? kUnknown : time, releases ? time : kUnknown},
                      .after_allocation = {kUnknown, level.allocated, level.reserved},
                      .after_release = {kUnknown, level.allocated, level.reserved}};
    if (!add_block(block, names.text(rows, 0), true, capture)) {
      capture.profile.warnings.report(kBadRecord);
    } else if (!releases) {
      alive[{address, block.device}] = capture.blocks.size() - 1;
    }
  }
}

// The table names the operator but not its thread.
SpanId find_owner(const Timeline& timeline, const std::vector<TrackId>& threads, const Allocation& allocation) {
  if (allocation.allocated_at == kUnknown) return kNoSpan;
  for (const TrackId thread : threads) {
    SpanId id = timeline.span_at(thread, allocation.allocated_at);
    while (id != kNoSpan && timeline.spans.name[id] != allocation.owner_name) id = timeline.spans.parent[id];
    if (id != kNoSpan) return id;
  }
  return kNoSpan;
}

void count_levels_from_blocks(MemorySpace& space) {
  for (const Allocation& block : space.allocations) {
    if (block.allocated_at != kUnknown) space.levels.push_back({block.allocated_at, block.bytes});
    if (block.freed_at != kUnknown) space.levels.push_back({block.freed_at, -block.bytes});
  }
  std::ranges::stable_sort(space.levels, {}, &MemoryLevel::time);
  int64_t running = 0;
  for (MemoryLevel& level : space.levels) level.allocated = running += level.allocated;
  space.levels_are_relative = true;
}

}  // namespace

void read_memory_records(const InputFile& file, Progress* progress, Capture& capture) {
  CsvRows rows(file, is_known_table, capture.profile.warnings, progress);
  const CsvRows::Column component = rows.column("Component"), time = rows.column("Timestamp(us)"),
                        device = rows.column("Device Type|Device|Device_id");
  const SizeColumn allocated(rows, "Total Allocated"), reserved(rows, "Total Reserved");
  while (rows.next()) {
    if (const std::optional<Nanos> at = checked_time(rows.timestamp(time, 3))) {
      add_level(rows.text(component), trailing_number(rows.text(device)), {*at, allocated.bytes(), reserved.bytes()},
                capture);
    } else {
      rows.reject();
    }
  }
}

void read_module_memory(const InputFile& file, Progress* progress, Capture& capture) {
  CsvRows rows(file, is_known_table, capture.profile.warnings, progress);
  const CsvRows::Column component = rows.column("Component"), time = rows.column("Timestamp(us)");
  const SizeColumn reserved(rows, "Total Reserved");
  absl::flat_hash_set<std::string> holders;  // Most of CANN's modules never hold any.
  while (rows.next()) {
    const std::optional<Nanos> at = checked_time(rows.timestamp(time, 3));
    const int64_t bytes = reserved.bytes();
    if (bytes > 0) holders.emplace(rows.text(component));
    if (!at || bytes == kUnknown) {
      rows.reject();
    } else if (holders.contains(std::string(rows.text(component)))) {
      add_reserved_sample(fmt::format("module {}", rows.text(component)), *at, bytes, capture);
    }
  }
}

void read_operator_memory(const InputFile& file, Progress* progress, Capture& capture) {
  CsvRows rows(file, is_known_table, capture.profile.warnings, progress);
  const CsvRows::Column name = rows.column("Name"), from = rows.column("Allocation Time(us)"),
                        to = rows.column("Release Time(us)"), duration = rows.column("Duration(us)"),
                        device = rows.column("Device Type|Device|Device_id");
  const SizeColumn size(rows, "Size"), allocated(rows, "Allocation Total Allocated"),
      reserved(rows, "Allocation Total Reserved"), left(rows, "Release Total Allocated"),
      left_reserved(rows, "Release Total Reserved");
  while (rows.next()) {
    const std::optional<Nanos> start = checked_time(rows.timestamp(from, 3));
    std::optional<Nanos> end = checked_time(rows.timestamp(to, 3));
    const std::optional<Interval> life = checked_window(start, rows.scaled(duration, 3));
    if (!to && life && life->length() > 0) end = life->end;
    const MemoryBlock block{.device = trailing_number(rows.text(device)),
                            .allocation = {kUnknown, size.bytes(), start.value_or(kUnknown), end.value_or(kUnknown)},
                            .after_allocation = {kUnknown, allocated.bytes(), reserved.bytes()},
                            .after_release = {kUnknown, left.bytes(), left_reserved.bytes()}};
    // msprof's own table, the one without release times, has nothing but CANN's blocks.
    if (!add_block(block, rows.text(name), !to || rows.text(name).starts_with(kCannPrefix), capture)) rows.reject();
  }
}

void read_memory_tables(const SqliteFile& database, const DatabaseStrings& names, Capture& capture) {
  SqliteRows levels =
      database.rows("MEMORY_RECORD", {"component", "timestamp|time_stamp", "totalAllocated|total_allocated",
                                      "totalReserved|total_reserved", "deviceId|device_id"});
  while (levels.next()) {
    if (const std::optional<Nanos> time = checked_time(levels.integer(1))) {
      add_level(names.text(levels, 0), levels.integer(4),
                {*time, checked_bytes(levels.integer(2)), checked_bytes(levels.integer(3))}, capture);
    }
  }
  if (!database.has_table("OP_MEMORY")) return read_cann_events(database, names, capture);

  // OP_MEMORY has CANN's blocks too, and does not mark them.
  absl::flat_hash_set<std::pair<StringId, std::optional<Nanos>>> of_cann;
  for (SqliteRows rows = database.rows("NPU_OP_MEM", {"operatorName", "timestampNs"}); rows.next();) {
    of_cann.emplace(names.id(rows, 0), rows.integer(1));
  }
  SqliteRows rows =
      database.rows("OP_MEMORY", {"name", "size", "allocationTime|allocation_time", "releaseTime|release_time",
                                  "deviceId|device_id", "allocationTotalAllocated", "allocationTotalReserved",
                                  "releaseTotalAllocated", "releaseTotalReserved"});
  while (rows.next()) {
    const auto bytes = [&](size_t column) { return checked_bytes(rows.integer(column)); };
    const auto time = [&](size_t column) { return checked_time(rows.integer(column)).value_or(kUnknown); };
    const std::string_view name = names.text(rows, 0);
    const bool cann = name.starts_with(kCannPrefix) || of_cann.contains({names.id(rows, 0), rows.integer(2)});
    const MemoryBlock block{.device = rows.integer(4),
                            .allocation = {kUnknown, bytes(1), time(2), time(3)},
                            .after_allocation = {kUnknown, bytes(5), bytes(6)},
                            .after_release = {kUnknown, bytes(7), bytes(8)}};
    if (!add_block(block, name, cann, capture)) capture.profile.warnings.report(kBadRecord);
  }
}

void finish_memory(Capture& capture) {
  const Timeline& timeline = capture.profile.timeline;
  std::vector<TrackId> threads;
  for (TrackId track = 0; track < timeline.tracks.size(); ++track) {
    if (timeline.tracks[track].kind == TrackKind::kThread) threads.push_back(track);
  }
  const size_t recorded = capture.profile.memory.size();
  for (MemoryBlock& block : capture.blocks) {
    block.allocation.allocated_by = find_owner(timeline, threads, block.allocation);
    MemorySpace& space = capture.memory_space(block.space, block.device);
    space.allocations.push_back(block.allocation);
    if (static_cast<size_t>(&space - capture.profile.memory.data()) < recorded) continue;
    for (const MemoryLevel& level : {block.after_allocation, block.after_release}) {
      if (level.time != kUnknown) space.levels.push_back(level);
    }
  }
  for (MemorySpace& space : capture.profile.memory) {
    std::ranges::stable_sort(space.allocations, {}, [](const Allocation& block) {
      return block.allocated_at != kUnknown ? block.allocated_at : block.freed_at;
    });
    std::ranges::stable_sort(space.levels, {}, &MemoryLevel::time);
    if (space.levels.empty()) count_levels_from_blocks(space);
  }
  std::ranges::stable_sort(capture.profile.memory, {}, [&](const MemorySpace& space) {
    return std::pair(space.device, capture.strings[space.name] != kFrameworkSpace);
  });
}

}  // namespace opscope::ascend
