#include <algorithm>
#include <deque>

#include "base/numbers.h"
#include "base/parallel.h"
#include "base/text.h"
#include "io/csv.h"
#include "readers/rocprof/forms.h"
#include "readers/rocprof/records.h"

namespace opscope::rocprof {
namespace {

std::optional<CsvTable> table_with(const CsvHeader& header) {
  if (header.has("Agent_Type") && header.has("Node_Id|Logical_Node_Id")) return CsvTable::kAgents;
  if (header.has("Kernel_Name") && header.has("Counter_Name") && header.has("Agent_Id")) return CsvTable::kCounters;
  if (!header.has("Start_Timestamp")) return std::nullopt;
  if (header.has("Kernel_Name")) return CsvTable::kKernels;
  if (header.has("Direction")) return CsvTable::kCopies;
  return header.has("Domain") && header.has("Function") ? std::optional(CsvTable::kCalls) : std::nullopt;
}

bool is_rocprof_header(const CsvHeader& header) { return table_with(header).has_value(); }

// "Agent 2", or "2".
int64_t agent_in(std::string_view text) { return parse_integer(text.substr(text.rfind(' ') + 1)).value_or(kUnknown); }

// Rows as values. Their texts outlive the rows that they came from.
struct DecodedRows {
  struct Text {
    size_t start = 0;
    size_t size = 0;
  };
  struct Row {
    Activity activity;
    Text name;
    Text label;  // The domain of a call, or the name of a counter.
    Text guid;
    std::optional<double> value;
  };

  Text keep(std::string_view text) { return {texts.append(text).size() - text.size(), text.size()}; }
  std::string_view operator[](Text text) const { return std::string_view(texts).substr(text.start, text.size); }

  std::vector<Row> rows;
  std::string texts;
};

class RowDecoder {
 public:
  RowDecoder(const CsvRows& rows, CsvTable table)
      : table_(table),
        name_(rows.required_column("Kernel_Name|Direction|Function")),
        label_(rows.column("Counter_Name|Domain")),
        value_(rows.column("Counter_Value")),
        guid_(rows.column("Guid")),
        start_(rows.column("Start_Timestamp")),
        end_(table == CsvTable::kCounters ? rows.column("End_Timestamp") : rows.required_column("End_Timestamp")),
        agent_(rows.column("Agent_Id|Source_Agent_Id")),
        destination_(rows.column("Destination_Agent_Id")),
        stream_(rows.column("Stream_Id|Queue_Id")),
        process_(rows.column("Process_Id")),
        thread_(table == CsvTable::kCalls ? rows.column("Thread_Id") : std::nullopt),
        correlation_(rows.column("Correlation_Id")),
        dispatch_(rows.column("Dispatch_Id|Correlation_Id")),
        bytes_(rows.column("Bytes|Size")),
        registers_(rows.column("VGPR_Count")),
        more_registers_(rows.column("Accum_VGPR_Count")),
        shared_(rows.column("LDS_Block_Size|Group_Segment_Size")),
        grid_{rows.column("Grid_Size_X|Grid_Size"), rows.column("Grid_Size_Y"), rows.column("Grid_Size_Z")},
        block_{rows.column("Workgroup_Size_X|Workgroup_Size"), rows.column("Workgroup_Size_Y"),
               rows.column("Workgroup_Size_Z")} {}

  // Returns whether there may be more than `most` rows.
  bool decode(CsvRows& rows, DecodedRows& out, size_t most) const {
    out.rows.clear();
    out.texts.clear();
    const auto whole = [&](const CsvRows::Column& column) { return rows.integer_or(column, kUnknown); };
    const auto time = [&](const CsvRows::Column& column) { return rows.timestamp_or(column, kUnknown); };
    while (out.rows.size() < most && rows.next()) {
      // In place: copying a row that was just written piece by piece stalls the processor.
      DecodedRows::Row& row = out.rows.emplace_back();
      Activity& activity = row.activity;
      activity.time.start = time(start_);
      activity.time.end = time(end_);
      activity.process = whole(process_);
      activity.thread = whole(thread_);
      if (agent_) activity.agent = agent_in(rows.text(agent_));
      if (destination_) activity.destination = agent_in(rows.text(destination_));
      activity.stream = whole(stream_);
      activity.correlation = whole(correlation_);
      activity.dispatch = whole(dispatch_);
      activity.bytes = whole(bytes_);
      if (table_ == CsvTable::kKernels || table_ == CsvTable::kCounters) read_shape(rows, activity.shape);
      row.name = out.keep(rows.text(name_));
      if (label_) row.label = out.keep(rows.text(label_));
      if (guid_) row.guid = out.keep(rows.text(guid_));
      if (value_) row.value = rows.number(value_);
    }
    return out.rows.size() == most;
  }

 private:
  void read_shape(CsvRows& rows, gpu::LaunchShape& shape) const {
    for (size_t axis = 0; axis < shape.grid.size(); ++axis) {
      shape.grid[axis] = rows.integer_or(grid_[axis], kUnknown);
      shape.block[axis] = rows.integer_or(block_[axis], kUnknown);
    }
    shape.registers = gpu::known_sum(rows.integer_or(registers_, kUnknown), rows.integer_or(more_registers_, kUnknown));
    shape.shared_bytes = rows.integer_or(shared_, kUnknown);
  }

  CsvTable table_;
  CsvRows::Column name_, label_, value_, guid_, start_, end_, agent_, destination_, stream_, process_, thread_,
      correlation_, dispatch_, bytes_, registers_, more_registers_, shared_;
  std::array<CsvRows::Column, 3> grid_, block_;
};

class CsvFilesReader {
 public:
  CsvFilesReader(const std::string& name, int64_t bytes, const ReadOptions& options)
      : options_(options), recordings_(kRocprofv3, name, bytes) {}

  void read(const InputFile& file, CsvTable table) {
    CsvRows rows(file, is_rocprof_header, recordings_.warnings, options_.progress);
    if (table == CsvTable::kAgents) return read_agents(rows);
    struct Slot {
      WarningLog warnings;
      std::unique_ptr<CsvRows> rows;
      DecodedRows decoded;
    };
    const RowDecoder decoder(rows, table);
    // Enough to go on with while the last stage waits for fresh memory.
    std::deque<Slot> slots(std::min<size_t>(8 * thread_count(), 32));
    run_pipeline({.slots = slots.size(),
                  .produce =
                      [&](size_t slot) {
                        slots[slot].warnings = {};
                        slots[slot].rows = rows.take_piece(options_.piece_bytes, slots[slot].warnings);
                        return slots[slot].rows != nullptr;
                      },
                  .transform = [&](size_t slot) { decoder.decode(*slots[slot].rows, slots[slot].decoded, SIZE_MAX); },
                  .consume =
                      [&](size_t slot) {
                        take(slots[slot].decoded, table);
                        gpu::copy_warnings(slots[slot].warnings, recordings_.warnings);
                      }});
    constexpr size_t kRowsAtOnce = 1024;
    for (bool has_more = true; has_more; take(slots.front().decoded, table))
      has_more = decoder.decode(rows, slots.front().decoded, kRowsAtOnce);
  }

  std::vector<Profile> finish() && {
    for (auto& [guid, process] : processes_) {
      if (process.recording != nullptr) process.counted.finish(*process.recording, process.agents);
    }
    return std::move(recordings_).finish();
  }

 private:
  struct Process {
    gpu::Recording* recording = nullptr;
    Agents agents;
    CountedKernels counted;
  };

  void read_agents(CsvRows& rows) {
    const CsvRows::Column id = rows.column("Logical_Node_Id|Node_Id"), type = rows.column("Agent_Type"),
                          guid = rows.column("Guid");
    while (rows.next()) {
      Agents& agents = processes_[std::string(rows.text(guid))].agents;
      Json properties;
      for (const char* key : {"name", "product_name", "cu_count", "gfx_target_version", "max_engine_clk_fcompute"})
        properties.items.push_back({Json::Type::kString, key, std::string(rows.text(rows.column(key)))});
      const int64_t agent = rows.integer(id).value_or(kUnknown);
      lower(rows.text(type)) == "gpu" ? agents.add_gpu(agent, std::nullopt, properties) : agents.add_cpu(agent);
    }
  }

  // Files of several processes, as `rocpd convert` writes them, tell those apart by a column.
  Process& process_of(std::string_view guid, int64_t id) {
    auto found = processes_.find(guid);
    if (found == processes_.end()) found = processes_.try_emplace(std::string(guid)).first;
    Process& process = found->second;
    if (process.recording == nullptr) {
      process.recording = &recordings_.of(kUnknown, std::ssize(recordings_.all()));
      process.recording->profile.hardware.devices = process.agents.devices();
    }
    std::string& known_id = process.recording->profile.identity.process;
    if (id != kUnknown && known_id.empty()) known_id = std::to_string(id);
    return process;
  }

  void take(const DecodedRows& decoded, CsvTable table) {
    Process* only = nullptr;  // Where no column tells processes apart.
    for (const DecodedRows::Row& row : decoded.rows) {
      Process& process =
          only != nullptr && row.guid.size == 0 ? *only : process_of(decoded[row.guid], row.activity.process);
      if (row.guid.size == 0) only = &process;
      gpu::Recording& recording = *process.recording;
      if (table == CsvTable::kCalls && is_marker_category(decoded[row.label])) {
        add_marker(recording, gpu::split_range_text(decoded[row.name]), row.activity);
        continue;
      }
      const StringId name = recording.profile.strings.intern(decoded[row.name]);
      if (table == CsvTable::kCalls) {
        add_call(recording, name, row.activity);
      } else if (table == CsvTable::kCopies) {
        add_copy(recording, process.agents, name, row.activity);
      } else if (table == CsvTable::kKernels) {
        process.counted.attach(recording, add_kernel(recording, process.agents, name, row.activity),
                               row.activity.dispatch);
      } else if (gpu::CounterValues& values = process.counted.of(name, row.activity); row.value) {
        add_counter_value(values, decoded[row.label], *row.value);
      }
    }
  }

  const ReadOptions& options_;
  gpu::Recordings recordings_;
  std::map<std::string, Process, std::less<>> processes_;
};

}  // namespace

std::optional<CsvTable> csv_table_in(std::string_view text) {
  // Finding the layout of any text at all would slow the search of a large folder.
  const std::string start = lower(text.substr(0, 8 << 10));
  if (!contains(start, "timestamp") && !contains(start, "agent")) return std::nullopt;
  const std::optional<CsvLayout> layout = find_csv_layout(start, is_rocprof_header);
  return layout ? table_with(layout->header) : std::nullopt;
}

std::vector<Profile> read_csv(const std::vector<InputFile>& files, const ReadOptions& options) {
  std::multimap<CsvTable, const InputFile*> in_order;
  int64_t bytes = 0;
  for (const InputFile& file : files) {
    bytes += file.size();
    if (const std::optional<CsvTable> table = csv_table_in(file.open_text()->take(64 << 10)))
      in_order.emplace(*table, &file);
  }
  CsvFilesReader reader(files.front().name(), bytes, options);
  for (const auto& [table, file] : in_order) reader.read(*file, table);
  return std::move(reader).finish();
}

}  // namespace opscope::rocprof
