#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/json_writer.h"
#include "base/text.h"
#include "readers/ascend/database.h"
#include "readers/ascend/host.h"
#include "readers/ascend/operands.h"
#include "readers/ascend/ranges.h"

namespace opscope::ascend {
namespace {

enum ApiType : int64_t {
  kRuntimeApi = 5000,
  kHcclApi = 5500,
  kNodeApi = 10000,
  kModelApi = 15000,
  kAclApi = 20000,
  kQueueApi = 50002,
  kFrameApi = 50003,
  kRangeApi = 50004
};

// Keeps the queue's and the ranges' connections apart from CANN's.
constexpr uint64_t kRangeKey = uint64_t{1} << 61;
constexpr uint64_t kQueueKey = uint64_t{1} << 62;

class HostTables {
 public:
  HostTables(const SqliteFile& database, const DatabaseStrings& names, Capture& capture)
      : database_(database), names_(names), capture_(capture), strings_(capture.strings) {}

  absl::flat_hash_set<int64_t> read() && {
    for (SqliteRows rows = database_.rows("CONNECTION_IDS", {"id", "connectionId"}); rows.next();) {
      const std::optional<int64_t> id = rows.integer(0), connection = rows.integer(1);
      if (id && connection) connections_[*id].push_back(*connection);
    }
    read_call_stacks();
    read_ranges();
    read_framework_calls();
    read_cann_calls();
    read_collections();
    return std::move(launched_);
  }

 private:
  // The first columns of each query are the start, the end, the thread and the name.
  std::optional<HostCall> host_call(const SqliteRows& rows, bool may_lack_end = false) {
    const std::optional<Interval> instant =
        may_lack_end && !rows.integer(1) ? checked_window(rows.integer(0), 0) : std::nullopt;
    const std::optional<Interval> window = instant ? instant : row_window(rows, 0, capture_);
    if (!window) return std::nullopt;
    const int64_t thread = rows.integer(2).value_or(0) & UINT32_MAX;
    const auto known = threads_.try_emplace(thread);
    if (known.second) known.first->second = strings_.intern(std::to_string(thread));
    return HostCall{known.first->second, names_.id(rows, 3), *window};
  }

  void read_call_stacks() {
    std::map<int64_t, std::vector<std::pair<int64_t, StringId>>> chains;
    for (SqliteRows rows = database_.rows("PYTORCH_CALLCHAINS", {"id", "stackDepth", "stack"}); rows.next();) {
      chains[rows.integer(0).value_or(kUnknown)].emplace_back(rows.integer(1).value_or(0), names_.id(rows, 2));
    }
    for (auto& [id, frames] : chains) {
      std::ranges::sort(frames);
      std::string stack;
      for (const auto& frame : frames) stack.append(stack.empty() ? "" : ";\r\n").append(strings_[frame.second]);
      stacks_[id] = strings_.intern(stack);
    }
  }

  DetailsId details(std::string_view category, StringId shapes = {}, StringId types = {}, StringId stack = {}) {
    DetailsId& known = details_[std::tuple(category, shapes, types, stack)];
    if (known != kNoDetails) return known;
    // Some versions store each under the other's heading.
    const auto has_letters = [&](StringId text) {
      return std::ranges::any_of(strings_[text], [](char c) { return c >= 'A'; });
    };
    if (has_letters(shapes) && !has_letters(types)) std::swap(shapes, types);
    std::string json;
    JsonWriter out(json);
    out.begin_object();
    if (shapes != StringId::kEmpty) out.key("Input Dims").text(strings_[shapes]);
    if (types != StringId::kEmpty) out.key("Input type").text(strings_[types]);
    if (stack != StringId::kEmpty) out.key("Call stack").text(strings_[stack]);
    out.end_object();
    return known = capture_.builder.add_details(
               {.category = strings_.intern(category),
                .arguments = strings_.intern(json == "{}" ? "" : json),
                .input_shapes = strings_.intern(operator_shapes(strings_[shapes], strings_[types])),
                .input_types = strings_.intern(operator_types(strings_[types])),
                .call_stack = strings_.intern(operator_stack(strings_[stack]))});
  }

  const std::vector<int64_t>& connections_of(std::optional<int64_t> id) const {
    static const std::vector<int64_t> kNone;
    const auto found = connections_.find(id.value_or(kUnknown));
    return found == connections_.end() ? kNone : found->second;
  }

  void read_framework_calls() {
    SqliteRows rows =
        database_.rows("PYTORCH_API", {"startNs", "endNs", "globalTid", "name", "type", "connectionId",
                                       "sequenceNumber", "fwdThreadId", "inputShapes", "inputDtypes", "callchainId"});
    while (rows.next()) {
      std::optional<HostCall> call = host_call(rows);
      if (!call) continue;
      const std::optional<int64_t> type = rows.integer(4);
      if (type == kFrameApi) {
        call->details = details("python_function");
        add_frame(*call, capture_);
      } else if (type == kQueueApi) {
        queue_call(*call, rows.integer(5));
      } else if (type == kRangeApi) {
        if (!add_range_request(*call, rows.integer(5))) add_range(*call, "", std::nullopt, capture_);
      } else if (rows.integer(6) >= 0 || !add_range_request(*call, rows.integer(5))) {
        operator_call(*call, rows);
      }
    }
  }

  void queue_call(HostCall call, std::optional<int64_t> connection_id) {
    const bool enqueues = strings_[call.name].starts_with("Enqueue");
    call.details = details(enqueues ? "enqueue" : "dequeue");
    const SpanId span = add_host_span(call, SpanKind::kRuntime, capture_);
    for (const int64_t connection : connections_of(connection_id)) {
      capture_.builder.ties().add(TieKind::kFlow, enqueues ? TieEnd::kCause : TieEnd::kEffect, connection ^ kQueueKey,
                                  span);
    }
  }

  void operator_call(HostCall call, const SqliteRows& rows) {
    const auto stack = stacks_.find(rows.integer(10).value_or(kUnknown));
    call.details = details("cpu_op", names_.id(rows, 8), names_.id(rows, 9),
                           stack == stacks_.end() ? StringId::kEmpty : stack->second);
    const std::optional<int64_t> sequence = rows.integer(6);
    add_operator(call, sequence, rows.integer(7) > 0, capture_);
    // With a sequence number, the connection leads to the backward operator and not to a task.
    if (sequence >= 0) return;
    for (const int64_t connection : connections_of(rows.integer(5))) {
      launched_.insert(connection);
      capture_.builder.ties().add(TieKind::kLaunch, TieEnd::kCause, connection,
                                  TrackPoint{.track = capture_.host_track(call.thread), .time = call.window.start});
    }
  }

  void read_cann_calls() {
    static const std::map<int64_t, std::string_view> kLevels = {
        {kRuntimeApi, "Runtime"}, {kHcclApi, "HCCL"}, {kNodeApi, "Node"}, {kModelApi, "Model"}, {kAclApi, "AscendCL"}};
    absl::flat_hash_map<std::pair<int64_t, StringId>, StringId> full_names;
    SqliteRows rows = database_.rows("CANN_API", {"startNs", "endNs", "globalTid", "name", "type", "connectionId"});
    while (rows.next()) {
      std::optional<HostCall> call = host_call(rows);
      if (!call) continue;
      const int64_t type = rows.integer(4).value_or(0);
      const auto name = full_names.try_emplace({type, call->name}, call->name);
      if (name.second && kLevels.contains(type)) {
        name.first->second = strings_.intern(fmt::format("{}@{}", kLevels.at(type), strings_[call->name]));
      }
      call->name = name.first->second;
      add_cann_call(*call, rows.integer(5), capture_);
    }
  }

  void read_ranges() {
    SqliteRows rows =
        database_.rows("MSTX_EVENTS", {"startNs", "endNs", "globalTid", "message", "domainId", "connectionId"});
    while (rows.next()) {
      const std::optional<HostCall> call = host_call(rows, true);
      if (!call) continue;
      std::optional<int64_t> connection = rows.integer(5);
      if (connection < 0 || connection == kNoId) connection.reset();
      const SpanId span = add_range(*call, names_.text(rows, 4), connection, capture_);
      if (connection) capture_.builder.ties().add(TieKind::kFlow, TieEnd::kEffect, *connection ^ kRangeKey, span);
    }
  }

  // The framework's call that asked for a mark or a range gets an arrow to it.
  bool add_range_request(HostCall call, std::optional<int64_t> connection_id) {
    const std::vector<int64_t>& connections = connections_of(connection_id);
    const auto range =
        std::ranges::find_if(connections, [&](int64_t one) { return capture_.range_messages.contains(one); });
    if (range == connections.end()) return false;
    call.details = details("mstx");
    const SpanId span = add_host_span(call, SpanKind::kOther, capture_);
    capture_.builder.ties().add(TieKind::kFlow, TieEnd::kCause, *range ^ kRangeKey, span);
    return true;
  }

  void read_collections() {
    for (SqliteRows rows = database_.rows("GC_RECORD", {"startNs", "endNs", "globalTid", "name"}); rows.next();) {
      if (const std::optional<HostCall> call = host_call(rows)) {
        add_host_span({call->thread, strings_.intern("GC"), call->window, details("GC")}, SpanKind::kOther, capture_);
      }
    }
  }

  const SqliteFile& database_;
  const DatabaseStrings& names_;
  Capture& capture_;
  StringPool& strings_;
  absl::flat_hash_set<int64_t> launched_;
  absl::flat_hash_map<int64_t, std::vector<int64_t>> connections_;
  absl::flat_hash_map<int64_t, StringId> stacks_;
  absl::flat_hash_map<int64_t, StringId> threads_;
  absl::flat_hash_map<std::tuple<std::string_view, StringId, StringId, StringId>, DetailsId> details_;
};

}  // namespace

absl::flat_hash_set<int64_t> read_host_tables(const SqliteFile& database, const DatabaseStrings& names,
                                              Capture& capture) {
  return HostTables(database, names, capture).read();
}

}  // namespace opscope::ascend
