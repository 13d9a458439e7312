#include "readers/ascend/communication_log.h"

#include <algorithm>
#include <cmath>

#include "base/numbers.h"
#include "readers/ascend/communication.h"

namespace opscope::ascend {
namespace {

double finite_or_zero(std::optional<double> figure) { return figure && std::isfinite(*figure) ? *figure : 0; }

double logged(const Json& value) { return finite_or_zero(value.number()); }

int64_t packet_count(std::optional<int64_t> count) { return std::clamp<int64_t>(count.value_or(0), 0, INT32_MAX); }

std::vector<CommunicationLog::Call> logged_calls(const SqliteFile& database, StringPool& strings) {
  std::vector<CommunicationLog::Call> calls;
  absl::flat_hash_map<std::tuple<StringId, StringId, std::optional<int64_t>>, size_t> positions;
  const auto key_of = [&](const SqliteRows& rows) {
    return std::tuple(strings.intern(rows.text(0)), strings.intern(rows.text(1)), trailing_number(rows.text(2)));
  };
  SqliteRows times =
      database.rows("CommAnalyzerTime", {"hccl_op_name", "group_name", "step", "start_timestamp", "elapse_time",
                                         "transit_time", "wait_time", "synchronization_time", "idle_time"});
  while (times.next()) {
    if (is_total(times.text(0))) continue;
    const auto figure = [&](size_t column) { return finite_or_zero(times.number(column)); };
    const auto [name, group, step] = key_of(times);
    positions[{name, group, step}] = calls.size();
    calls.push_back({name, group, step, figure(3), figure(4), figure(5), figure(6), figure(7), figure(8)});
  }
  SqliteRows sizes = database.rows(
      "CommAnalyzerBandwidth", {"hccl_op_name", "group_name", "step", "transport_type", "transit_size", "transit_time",
                                "large_packet_ratio", "package_size", "count", "total_duration"});
  while (sizes.next()) {
    const auto position = positions.find(key_of(sizes));
    if (position == positions.end()) continue;
    const auto figure = [&](size_t column) { return finite_or_zero(sizes.number(column)); };
    std::vector<CommunicationLog::Link>& links = calls[position->second].links;
    const StringId kind = strings.intern(sizes.text(3));
    auto link = std::ranges::find(links, kind, &CommunicationLog::Link::kind);
    if (link == links.end()) link = links.insert(link, {kind, figure(4), figure(5), figure(6)});
    if (sizes.integer(8) > 0) link->packets.push_back({figure(7), packet_count(sizes.integer(8)), figure(9)});
  }
  return calls;
}

std::vector<CommunicationLog::Path> logged_paths(const SqliteFile& database, StringPool& strings) {
  std::vector<CommunicationLog::Path> paths;
  SqliteRows rows = database.rows("CommAnalyzerMatrix", {"hccl_op_name", "group_name", "step", "src_rank", "dst_rank",
                                                         "transport_type", "op_name", "transit_size", "transit_time"});
  while (rows.next()) {
    const std::optional<int64_t> source = rows.integer(3), destination = rows.integer(4);
    if (is_total(rows.text(0)) || !source || !destination) continue;
    const auto text = [&](size_t column) { return strings.intern(rows.text(column)); };
    paths.push_back({text(0), text(1), trailing_number(rows.text(2)), *source, *destination, text(5), text(6),
                     finite_or_zero(rows.number(7)), finite_or_zero(rows.number(8))});
  }
  return paths;
}

}  // namespace

void log_call(std::string_view step, std::string_view key, const Json& record, Capture& capture) {
  const auto [name, group] = name_and_group(key);
  const Json& times = record["Communication Time Info"];
  if (is_total(name) || !times["Elapse Time(ms)"].number()) return;
  StringPool& strings = capture.strings;
  CommunicationLog::Call call{strings.intern(name),
                              strings.intern(group),
                              trailing_number(step),
                              logged(times["Start Timestamp(us)"]),
                              logged(times["Elapse Time(ms)"]),
                              logged(times["Transit Time(ms)"]),
                              logged(times["Wait Time(ms)"]),
                              logged(times["Synchronization Time(ms)"]),
                              logged(times["Idle Time(ms)"])};
  for (const Json& given : record["Communication Bandwidth Info"].items) {
    CommunicationLog::Link link{strings.intern(given.key), logged(given["Transit Size(MB)"]),
                                logged(given["Transit Time(ms)"]), logged(given["Large Packet Ratio"])};
    for (const Json& size : given["Size Distribution"].items) {
      if (size.items.size() != 2) continue;
      link.packets.push_back(
          {finite_or_zero(parse_double(size.key)), packet_count(size.items[0].integer()), logged(size.items[1])});
    }
    call.links.push_back(std::move(link));
  }
  capture.log.calls.push_back(std::move(call));
}

void log_path(std::string_view step, std::string_view key, const Json& link, Capture& capture) {
  const auto [name, group] = name_and_group(key);
  const std::string_view ends = link.key;
  const std::optional<int64_t> source = parse_integer(ends.substr(0, ends.find('-'))), end = trailing_number(ends);
  if (is_total(name) || !source || !end) return;
  StringPool& strings = capture.strings;
  capture.log.paths.push_back({strings.intern(name), strings.intern(group), trailing_number(step), *source, *end,
                               strings.intern(link["Transport Type"].text), strings.intern(link["Op Name"].text),
                               logged(link["Transit Size(MB)"]), logged(link["Transit Time(ms)"])});
}

void log_tables(const SqliteFile& database, Capture& capture) {
  capture.log.has_database = true;
  if (auto calls = logged_calls(database, capture.strings); !calls.empty()) capture.log.calls = std::move(calls);
  if (auto paths = logged_paths(database, capture.strings); !paths.empty()) capture.log.paths = std::move(paths);
}

}  // namespace opscope::ascend
