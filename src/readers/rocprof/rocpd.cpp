#include <fmt/format.h>

#include <set>

#include "base/error.h"
#include "base/text.h"
#include "readers/gpu/id_table.h"
#include "readers/rocprof/forms.h"
#include "readers/rocprof/records.h"

namespace opscope::rocprof {
namespace {

// Reads what one process wrote: the tables whose names end in `suffix`, and in them the rows that `own_rows` picks.
class RocpdReader {
 public:
  RocpdReader(const SqliteFile& database, std::string suffix, std::string own_rows, gpu::Recordings& recordings)
      : database_(database),
        suffix_(std::move(suffix)),
        own_rows_(std::move(own_rows)),
        recordings_(recordings),
        machine_(std::ssize(recordings.all())),
        strings_(rows("string", {"id", "string"})) {}

  void read() {
    read_machine();
    read_events();
    read_counters();
    read_kernels();
    read_copies();
    read_regions();
    read_marks();
    recordings_.on_new = {};
  }

 private:
  enum NameKind : uint8_t { kString, kSymbol };
  enum class Category : uint8_t { kOther, kCall, kMarker };
  struct Event {
    int64_t correlation = kUnknown;
    Category category = Category::kOther;
  };
  struct Place {
    int64_t process, thread, agent, queue, stream;
  };

  std::string table(std::string_view name) const { return fmt::format("rocpd_{}{}", name, suffix_); }
  SqliteRows rows(std::string_view name, const std::vector<std::string_view>& columns) const {
    return database_.rows(table(name), columns, own_rows_);
  }
  template <typename Take>
  void scan(std::string_view name, const std::vector<std::string_view>& columns, Take take) const {
    database_.scan_rows(table(name), columns, take, own_rows_);
  }
  bool has_column(std::string_view name, std::string_view column) const {
    return std::ranges::count(database_.columns_of(table(name)), column) > 0;
  }

  void read_machine() {
    for (SqliteRows agent = rows("info_agent", {"id", "type", "type_index", "extdata", "name", "product_name"});
         agent.next();) {
      const int64_t id = agent.integer(0).value_or(kUnknown);
      Json properties = Json::parse(agent.text(3)).value_or(Json());
      properties.items.insert(properties.items.begin(),
                              {{Json::Type::kString, "name", std::string(agent.text(4))},
                               {Json::Type::kString, "product_name", std::string(agent.text(5))}});
      agent.text(1) == "GPU" ? agents_.add_gpu(id, agent.integer(2), properties) : agents_.add_cpu(id);
    }
    SqliteRows node = rows("info_node", {"hostname"});
    recordings_.on_new = [this, host = std::string(node.next() ? node.text(0) : "")](gpu::Recording& process, int64_t) {
      process.profile.hardware.devices = agents_.devices();
      process.profile.identity.host = host;
    };
    scan("track", {"id", "pid", "tid", "agent_id", "queue_id", "stream_id"}, [&](const int64_t* row) {
      tracks_.add(row[0], {row[1], row[2], row[3], row[4], row[5]});
    });
    scan("timestamp", {"id", "value"}, [&](const int64_t* row) { timestamps_.add(row[0], row[1]); });
  }

  void read_events() {
    gpu::TextTable own_names(rows("info_category", {"id", "name"}));
    absl::flat_hash_map<int64_t, Category> categories;
    std::vector<int64_t> of_markers;
    // The column `correlation_id` is always 0.
    scan("event", {"id", "stack_id", "category_id"}, [&](const int64_t* row) {
      const auto found = categories.try_emplace(row[2]);
      if (found.second) {
        const std::string name = lower(own_names[row[2]].empty() ? strings_[row[2]] : own_names[row[2]]);
        found.first->second = is_marker_category(name) ? Category::kMarker
                              : contains(name, "_api") ? Category::kCall
                                                       : Category::kOther;
        if (found.first->second == Category::kMarker) of_markers.push_back(row[2]);
      }
      events_.add(row[0], {row[1], found.first->second});
    });
    if (of_markers.empty() || !has_column("event", "extdata")) return;
    SqliteRows messages = database_.query(fmt::format(
        "SELECT id, CASE WHEN json_valid(extdata) THEN json_extract(extdata, '$.message') END FROM {} NOT INDEXED "
        "WHERE category_id IN ({}) AND {}",
        sql_quoted(table("event")), fmt::join(of_markers, ","), own_rows_));
    while (messages.next()) messages_.add(messages.integer(0).value_or(kUnknown), messages.text(1));
  }

  void read_counters() {
    gpu::TextTable names(rows("info_pmc", {"id", "name"}));
    for (SqliteRows row = rows("pmc_event", {"event_id", "pmc_id", "value"}); row.next();) {
      const std::optional<int64_t> event = row.integer(0);
      const std::optional<double> value = row.number(2);
      if (event && value) add_counter_value(counters_[*event], names[row.integer(1).value_or(kUnknown)], *value);
    }
  }

  // From schema 4 on, the place is in a table of tracks and the times are in one of timestamps.
  template <typename Take>
  void scan_activities(std::string_view name, std::vector<std::string_view> own, Take take) {
    enum : uint8_t { kStart, kEnd, kEvent, kTrack, kProcess, kThread, kAgent, kQueue, kStream, kOwn };
    own.insert(own.begin(), {"start|start_id|timestamp|timestamp_id", "end|end_id|timestamp|timestamp_id", "event_id",
                             "track_id", "pid", "tid", "agent_id|src_agent_id", "queue_id", "stream_id"});
    const bool has_time_ids = !has_column(name, "start") && !has_column(name, "timestamp");
    scan(name, own, [&](const int64_t* row) {
      const Place* track = tracks_.find(row[kTrack]);
      const auto place = [&](int column, int64_t Place::*member) {
        return row[column] == kUnknown && track != nullptr ? track->*member : row[column];
      };
      const auto time = [&](int column) {
        return has_time_ids ? timestamps_.find_or(row[column], kUnknown) : row[column];
      };
      const Event event = events_.find_or(row[kEvent], {});
      Activity activity{.time = {time(kStart), time(kEnd)},
                        .process = place(kProcess, &Place::process),
                        .thread = place(kThread, &Place::thread),
                        .agent = place(kAgent, &Place::agent),
                        .stream = place(kStream, &Place::stream),
                        .queue = place(kQueue, &Place::queue),
                        .correlation = event.correlation};
      take(activity, row[kEvent], event.category, row + kOwn);
    });
  }

  gpu::Recording& process_of(const Activity& activity) { return recordings_.of(activity.process, machine_); }
  StringId string_in(gpu::Recording& process, int64_t id) {
    return process.name_for(kString, id, [&] { return strings_[id]; });
  }

  void read_kernels() {
    gpu::TextTable names;
    gpu::IdTable<int64_t> registers;
    for (SqliteRows symbol =
             rows("info_kernel_symbol", {"id", "display_name", "kernel_name", "arch_vgpr_count", "accum_vgpr_count"});
         symbol.next();) {
      const int64_t id = symbol.integer(0).value_or(kUnknown);
      names.add(id, symbol.text(symbol.text(1).empty() ? 2 : 1));
      registers.add(id, gpu::known_sum(symbol.integer(3).value_or(kUnknown), symbol.integer(4).value_or(kUnknown)));
    }
    const auto take = [&](Activity& kernel, int64_t event, Category /*category*/, const int64_t* own) {
      gpu::Recording& process = process_of(kernel);
      kernel.shape = {{own[1], own[2], own[3]}, {own[4], own[5], own[6]}, registers.find_or(own[0], kUnknown), own[7]};
      const SpanId span =
          add_kernel(process, agents_, process.name_for(kSymbol, own[0], [&] { return names[own[0]]; }), kernel);
      if (const auto counted = counters_.extract(event)) process.add_counters(span, counted.mapped());
    };
    scan_activities("kernel_dispatch",
                    {"kernel_id", "grid_size_x", "grid_size_y", "grid_size_z", "workgroup_size_x", "workgroup_size_y",
                     "workgroup_size_z", "group_segment_size"},
                    take);
  }

  void read_copies() {
    const auto take = [&](Activity& copy, int64_t /*event*/, Category /*category*/, const int64_t* own) {
      gpu::Recording& process = process_of(copy);
      copy.destination = own[1];
      copy.bytes = own[2];
      add_copy(process, agents_, string_in(process, own[0]), copy);
    };
    scan_activities("memory_copy", {"name_id", "dst_agent_id", "size"}, take);
  }

  void read_regions() {
    const auto take = [&](const Activity& region, int64_t event, Category category, const int64_t* own) {
      gpu::Recording& process = process_of(region);
      if (category == Category::kCall || (category == Category::kOther && strings_[own[0]].starts_with("hip"))) {
        add_call(process, string_in(process, own[0]), region);
      } else {
        const gpu::RangeText message = messages_[event];
        add_marker(process, message.name.empty() ? gpu::split_range_text(strings_[own[0]]) : message, region);
      }
    };
    scan_activities("region", {"name_id"}, take);
  }

  void read_marks() {
    const auto take = [&](const Activity& mark, int64_t event, Category /*category*/, const int64_t* /*own*/) {
      if (!messages_[event].name.empty()) add_marker(process_of(mark), messages_[event], mark);
    };
    scan_activities("sample", {}, take);
  }

  const SqliteFile& database_;
  std::string suffix_;
  std::string own_rows_;
  gpu::Recordings& recordings_;
  int64_t machine_;  // Keeps these processes apart from those that were read before.
  gpu::TextTable strings_;
  gpu::RangeTable messages_;  // By event.
  Agents agents_;
  gpu::IdTable<Event> events_;
  gpu::IdTable<Place> tracks_;
  gpu::IdTable<Nanos> timestamps_;
  std::map<int64_t, gpu::CounterValues> counters_;  // By event.
};

// SQL that picks the rows of each process. Ids repeat where several were merged into the same tables.
std::vector<std::string> rows_by_guid(const SqliteFile& database, const std::string& suffix) {
  std::set<std::string> conditions;
  for (const std::string table : {"rocpd_info_process", "rocpd_info_agent"}) {
    for (SqliteRows rows = database.rows(table + suffix, {"guid"}); rows.next();) {
      if (!rows.text(0).empty()) conditions.insert("guid = " + sql_quoted(rows.text(0), '\''));
    }
  }
  if (conditions.size() < 2) return {"1"};
  return {conditions.begin(), conditions.end()};
}

}  // namespace

std::vector<Profile> read_rocpd(const SqliteFile& database, const std::string& file) {
  constexpr std::string_view kKernelTable = "rocpd_kernel_dispatch";
  gpu::Recordings recordings(kRocprofv3, file);
  bool has_tables = false;
  for (const std::string& table : database.tables()) {
    if (!table.starts_with(kKernelTable)) continue;
    has_tables = true;
    const std::string suffix = table.substr(kKernelTable.size());
    for (const std::string& own_rows : rows_by_guid(database, suffix))
      RocpdReader(database, suffix, own_rows, recordings).read();
  }
  if (!has_tables)
    throw FileError(file, "it has no table rocpd_kernel_dispatch; open the databases that rocprofv3 wrote");
  return std::move(recordings).finish();
}

}  // namespace opscope::rocprof
