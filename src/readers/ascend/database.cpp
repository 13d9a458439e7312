#include "readers/ascend/database.h"

#include <fmt/core.h>

#include "readers/ascend/memory.h"
#include "readers/ascend/settings.h"
#include "readers/common/repair_problems.h"

namespace opscope::ascend {
namespace {

void read_small_tables(const SqliteFile& database, Capture& capture) {
  Profile& profile = capture.profile;
  for (SqliteRows rows = database.rows("RANK_DEVICE_MAP", {"rankId", "deviceId"}); rows.next();) {
    if (!profile.identity.rank) profile.identity.rank = valid_rank(rows.integer(0));
    if (!capture.device) capture.device = valid_rank(rows.integer(1));
  }
  for (SqliteRows rows = database.rows("NPU_INFO", {"id", "name"}); rows.next();) {
    device_with_id(rows.integer(0).value_or(0), profile).name = rows.text(1);
  }
  for (SqliteRows rows = database.rows("HOST_INFO", {"hostName", "hostUid"}); rows.next();) {
    capture.log.host_id = rows.text(1);
    add_property("Host", rows.text(0), profile);
  }
  for (SqliteRows rows = database.rows("META_DATA", {"name", "value"}); rows.next();) {
    apply_metadata(rows.text(0), Json::parse(rows.text(1)).value_or(Json()), capture);
  }
  for (SqliteRows rows = database.rows("STEP_TIME", {"startNs", "endNs", "id"}); rows.next();) {
    const std::optional<int64_t> number = rows.integer(2);
    const std::optional<Interval> window = row_window(rows, 0, capture);
    if (!number || !window) continue;
    capture.builder.add_step(*number, *window);
    capture.has_host_steps = true;
  }
}

// Names and units are those of the same counters in a trace.
void read_counter_tables(const SqliteFile& database, const DatabaseStrings& names, Capture& capture) {
  const auto add = [&](std::string_view process, const std::string& name, const SqliteRows& rows, double unit) {
    const std::optional<Nanos> time = checked_time(rows.integer(0));
    const std::optional<double> value = rows.number(2);
    if (!time || !value) return;
    const StringId key = capture.strings.intern(fmt::format("{} {}", process, rows.text(1)));
    capture.builder.name_process(key, capture.strings.intern(process));
    capture.builder.add_counter_sample(key, capture.strings.intern(name), *time, *value / unit);
  };
  const DatabaseStrings kinds(database, "ENUM_MEMORY", capture.strings);
  const DatabaseStrings& words = kinds.empty() ? names : kinds;
  const auto direction = [&](const SqliteRows& rows) { return words.text(rows, 4) == "write" ? "Write" : "Read"; };
  for (SqliteRows rows = database.rows("AICORE_FREQ", {"timestampNs", "deviceId", "freq"}); rows.next();) {
    add("AI Core Freq", "AI Core Freq (MHz)", rows, 1);
  }
  for (SqliteRows rows = database.rows("NPU_MEM", {"timestampNs", "deviceId", "hbm", "type"}); rows.next();) {
    add("NPU MEM", words.text(rows, 3) == "app" ? "APP/HBM (KB)" : "Device/HBM (KB)", rows, 1 << 10);
  }
  for (SqliteRows rows = database.rows("HBM", {"timestampNs", "deviceId", "bandwidth", "hbmId", "type"});
       rows.next();) {
    add("HBM", fmt::format("HBM {}/{} (MB/s)", rows.text(3), direction(rows)), rows, 1 << 20);
  }
  for (SqliteRows rows = database.rows("LLC", {"timestampNs", "deviceId", "hitRate", "llcId", "mode"}); rows.next();) {
    add("LLC", fmt::format("LLC {} {}/Hit Rate (%)", rows.text(3), direction(rows)), rows, 1);
  }
}

}  // namespace

std::optional<Interval> row_window(const SqliteRows& rows, size_t start, Capture& capture) {
  const std::optional<Interval> window = checked_between(rows.integer(start), rows.integer(start + 1));
  if (!window) capture.profile.warnings.report(kBadRecord);
  return window;
}

void read_database(const SqliteFile& database, Capture& capture) {
  const DatabaseStrings names(database, "STRING_IDS", capture.strings);
  read_small_tables(database, capture);
  read_device_tables(database, names, capture);
  const absl::flat_hash_set<int64_t> launched = read_host_tables(database, names, capture);
  for (Task& task : capture.tasks) {
    if (is_device_work(task.kind) && launched.contains(task.connection)) task.launch = task.connection;
  }
  read_memory_tables(database, names, capture);
  read_counter_tables(database, names, capture);
}

}  // namespace opscope::ascend
