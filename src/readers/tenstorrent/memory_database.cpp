#include "readers/tenstorrent/memory_database.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "base/error.h"
#include "base/text.h"
#include "io/whole_text.h"
#include "readers/tenstorrent/files.h"

namespace opscope::ttnn {
namespace {

constexpr Problem kBadGraph{
    "tenstorrent.bad_captured_graph",
    "An operation's captured graph is not valid JSON, so its circular buffers and intermediates are not counted."};
constexpr Problem kNewerSchema{
    "tenstorrent.newer_schema",
    "The database's schema is newer than version 3. The tables and columns that are known were read."};

class DatabaseReader {
 public:
  DatabaseReader(const InputFile& file, Progress* progress) : file_(file), database_(file, progress) {}

  Ranks read() && {
    read_operations();
    read_devices();
    read_tensors();
    read_calls();
    read_checks("local_tensor_comparison_records", &ReferenceCheck::local);
    read_checks("global_tensor_comparison_records", &ReferenceCheck::global);
    read_graphs();
    fold_snapshots(database_, ranks_);
    if (ranks_.empty()) rank_numbered(0);
    read_metadata();
    return std::move(ranks_);
  }

 private:
  RankRecords& rank_numbered(int64_t rank) {
    RankRecords& records = ranks_[rank];
    records.profile.warnings.set_file(file_.name());
    return records;
  }

  // `take` gets each row with its rank's records. The rank is column 0, and `columns` follow from 1.
  template <typename Take>
  void for_each_row(std::string_view table, std::vector<std::string_view> columns, Take take) {
    columns.insert(columns.begin(), "rank");
    for (SqliteRows row = database_.rows(table, columns); row.next();)
      take(row, rank_numbered(row.integer(0).value_or(0)));
  }

  // The same for rows of an operation, which is column 1.
  template <typename Take>
  void for_each_operation_row(std::string_view table, std::vector<std::string_view> columns, Take take) {
    columns.insert(columns.begin(), "operation_id");
    for_each_row(table, columns, [&](const SqliteRows& row, RankRecords& rank) {
      if (const std::optional<OperationId> id = rank.map.find_operation(row.integer(1).value_or(kUnknown)))
        take(row, rank, *id);
    });
  }

  void read_operations() {
    for_each_row("operations", {"operation_id", "name", "duration"}, [](const SqliteRows& row, RankRecords& rank) {
      const std::optional<Nanos> duration = row.scaled(3, 9);
      if (!row.integer(1)) return;
      rank.map.operations.push_back({.id = *row.integer(1),
                                     .name = rank.profile.strings.intern(row.text(2)),
                                     .duration = duration > 0 && duration < kLongestDuration ? duration : std::nullopt,
                                     .only_frees = row.text(2).ends_with("deallocate")});
    });
    for (auto& rank : ranks_) {
      sort_by_id(rank.second.map.operations);
      rank.second.graphs.resize(rank.second.map.operations.size());
    }
  }

  template <typename Item>
  static void sort_by_id(std::vector<Item>& items) {
    std::ranges::stable_sort(items, {}, &Item::id);
    items.erase(std::unique(items.begin(), items.end(), [](const Item& a, const Item& b) { return a.id == b.id; }),
                items.end());
  }

  void read_devices() {
    for_each_row(
        "devices",
        {"device_id", "num_x_cores", "num_y_cores", "worker_l1_size", "address_at_first_l1_cb_buffer", "l1_num_banks"},
        [](const SqliteRows& row, RankRecords& rank) {
          const auto side = [&](size_t column) {
            return std::clamp<int64_t>(row.integer(column).value_or(8), 1, kMostCoresASide);
          };
          const auto size = [&](size_t column) {
            return row.integer(column) > 0 && row.integer(column) < INT32_MAX ? row.integer(column) : std::nullopt;
          };
          rank.devices[row.integer(1).value_or(0)] = {side(2), side(3), size(4), size(5), size(6).value_or(64)};
        });
  }

  void read_tensors() {
    std::map<std::pair<const RankRecords*, int64_t>, std::vector<CoreRectangle>> cores;
    for_each_row(
        "tensors",
        {"tensor_id", "shape", "dtype", "layout", "memory_config", "device_id", "address", "buffer_type", "size"},
        [&](const SqliteRows& row, RankRecords& rank) {
          if (!row.integer(1)) return;
          StringPool& strings = rank.profile.strings;
          MemoryConfig config = parse_memory_config(row.text(5));
          const std::string space = row.integer(8) ? space_name(*row.integer(8)) : config.space;
          rank.map.tensors.push_back({*row.integer(1), parse_shape(row.text(2)), strings.intern(last_word(row.text(3))),
                                      strings.intern(last_word(row.text(4))), strings.intern(space),
                                      strings.intern(config.placement), strings.intern(config.sharding), row.integer(6),
                                      row.integer(7), row.integer(9)});
          if (!config.cores.empty()) cores.try_emplace({&rank, *row.integer(1)}, std::move(config.cores));
        });
    for (auto& [number, rank] : ranks_) {
      sort_by_id(rank.map.tensors);
      for (const MappedTensor& tensor : rank.map.tensors)
        rank.tensor_cores.push_back(std::move(cores[{&rank, tensor.id}]));
    }
    for_each_row("device_tensors", {"tensor_id", "device_id", "address"}, [](const SqliteRows& row, RankRecords& rank) {
      const std::optional<MappedTensorId> id = rank.map.find_tensor(row.integer(1).value_or(kUnknown));
      if (!id || rank.map.tensors[*id].address) return;
      rank.map.tensors[*id].device = row.integer(2);
      rank.map.tensors[*id].address = row.integer(3);
    });
  }

  void read_ends(std::string_view table, std::vector<MappedTensorId> MappedOperation::*tensors,
                 std::vector<OperationId> MappedTensor::*operations) {
    std::set<std::tuple<int64_t, OperationId, int64_t, MappedTensorId>> ends;
    for_each_operation_row(table, {"input_index|output_index", "tensor_id"},
                           [&](const SqliteRows& row, RankRecords& rank, OperationId id) {
                             if (const auto tensor = rank.map.find_tensor(row.integer(3).value_or(kUnknown)))
                               ends.emplace(row.integer(0).value_or(0), id, row.integer(2).value_or(0), *tensor);
                           });
    for (const auto& [rank, operation, index, tensor] : ends) {
      MemoryMap& map = ranks_[rank].map;
      (map.operations[operation].*tensors).push_back(tensor);
      std::vector<OperationId>& list = map.tensors[tensor].*operations;
      if (list.empty() || list.back() != operation) list.push_back(operation);
    }
  }

  void read_calls() {
    read_ends("input_tensors", &MappedOperation::inputs, &MappedTensor::consumers);
    read_ends("output_tensors", &MappedOperation::outputs, &MappedTensor::producers);
    for_each_operation_row("operation_arguments", {"name", "value"},
                           [](const SqliteRows& row, RankRecords& rank, OperationId id) {
                             rank.map.operations[id].arguments.emplace_back(rank.profile.strings.intern(row.text(2)),
                                                                            rank.profile.strings.intern(row.text(3)));
                           });
    std::map<std::string, std::string, std::less<>> sources;
    for (SqliteRows row = database_.rows("source_files", {"path", "contents"}); row.next();)
      sources.emplace(row.text(0), row.text(1));
    for_each_operation_row("stack_traces", {"stack_trace"},
                           [&](const SqliteRows& row, RankRecords& rank, OperationId id) {
                             MappedOperation& operation = rank.map.operations[id];
                             StringPool& strings = rank.profile.strings;
                             operation.stack = strings.intern(row.text(2));
                             const std::optional<Frame> frame = calling_frame(strings[operation.stack]);
                             if (!frame) return;
                             operation.file = strings.intern(frame->file);
                             operation.line = frame->line;
                             if (const auto source = sources.find(frame->file); source != sources.end())
                               operation.source = strings.intern(source->second);
                           });
    for_each_operation_row("errors", {"error_type", "error_message", "stack_trace", "timestamp"},
                           [](const SqliteRows& row, RankRecords& rank, OperationId id) {
                             const auto text = [&](size_t column) {
                               return rank.profile.strings.intern(row.text(column));
                             };
                             rank.map.operations[id].error = {text(2), text(3), text(4), text(5)};
                           });
  }

  static ReferenceCheck check_of(const MappedTensor& tensor, const MemoryMap& map, StringPool& strings) {
    ReferenceCheck check{.name = strings.intern(fmt::format("tensor {}", tensor.id)), .dtype = tensor.dtype};
    if (tensor.producers.empty()) return check;
    const MappedOperation& producer = map.operations[tensor.producers.front()];
    check.op = producer.name;
    check.op_id = producer.id;
    if (producer.line) check.source = strings.intern(fmt::format("{}:{}", strings[producer.file], *producer.line));
    return check;
  }

  void read_checks(std::string_view table, std::optional<Correlation> ReferenceCheck::*which) {
    for_each_row(
        table, {"tensor_id", "actual_pcc", "desired_pcc", "matches"}, [&](const SqliteRows& row, RankRecords& rank) {
          const std::optional<MappedTensorId> id = rank.map.find_tensor(row.integer(1).value_or(kUnknown));
          if (!id) return;
          MappedTensor& tensor = rank.map.tensors[*id];
          std::vector<ReferenceCheck>& checks = rank.profile.tensor_stats.checks;
          if (tensor.check == kNoIndex) {
            tensor.check = checks.size();
            checks.push_back(check_of(tensor, rank.map, rank.profile.strings));
          }
          checks[tensor.check].*
              which = {row.number(2), row.number(3), row.integer(4).value_or(0) != 0 || lower(row.text(4)) == "true"};
        });
  }

  void read_graphs() {
    for_each_operation_row("captured_graph", {"captured_graph"},
                           [](const SqliteRows& row, RankRecords& rank, OperationId id) {
                             if (trim(row.text(2)).empty()) return;
                             std::optional<CapturedGraph> graph = parse_captured_graph(std::string(row.text(2)));
                             if (!graph) return rank.profile.warnings.report(kBadGraph);
                             rank.graphs[id] = std::move(*graph);
                           });
  }

  void read_metadata() {
    for (SqliteRows row = database_.rows("report_metadata", {"key", "value"}); row.next();) {
      for (auto& rank : ranks_) rank.second.profile.properties.emplace_back(row.text(0), row.text(1));
      if (row.text(0) == "schema_version" && row.number(1) >= 4)
        ranks_.begin()->second.profile.warnings.report(kNewerSchema);
    }
  }

  const InputFile& file_;
  SqliteFile database_;
  Ranks ranks_;
};

}  // namespace

Ranks read_memory_database(const InputFile& file, Progress* progress) { return DatabaseReader(file, progress).read(); }

Ranks read_lone_graph(const InputFile& file, Progress* progress) {
  std::optional<CapturedGraph> graph = parse_captured_graph(read_whole_text(file, progress));
  if (!graph) throw FileError(file.name(), "it is not valid JSON; it may be cut off");
  Ranks ranks;
  RankRecords& records = ranks[0];
  const auto call = std::ranges::find(graph->events, CapturedKind::kCall, &CapturedEvent::kind);
  records.map.operations.push_back(
      {.id = 1, .name = records.profile.strings.intern(call == graph->events.end() ? "capture" : call->text)});
  records.graphs.push_back(std::move(*graph));
  records.has_snapshots = false;
  return ranks;
}

}  // namespace opscope::ttnn
