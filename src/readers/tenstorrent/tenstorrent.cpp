#include "readers/tenstorrent/tenstorrent.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "readers/tenstorrent/cluster_descriptor.h"
#include "readers/tenstorrent/device_log.h"
#include "readers/tenstorrent/dispatch_spans.h"
#include "readers/tenstorrent/files.h"
#include "readers/tenstorrent/map_facets.h"
#include "readers/tenstorrent/memory_database.h"
#include "readers/tenstorrent/memory_replay.h"
#include "readers/tenstorrent/noc_trace.h"
#include "readers/tenstorrent/npe.h"

namespace opscope {
namespace {

using ttnn::FileKind;

constexpr const char* kMemoryHint =
    "set TTNN_CONFIG_OVERRIDES to '{\"enable_logging\": true, \"enable_fast_runtime_mode\": false, "
    "\"enable_graph_report\": true, "
    "\"report_name\": \"model\"}' and open the db.sqlite under generated/ttnn/reports";
constexpr const char* kPerformanceHint =
    "run the test under `python -m tracy -r` and open the ops_perf_results CSV under generated/profiler/reports";

// One rank's files, put together.
class ReportAssembly {
 public:
  ReportAssembly(ttnn::RankRecords& records, Progress* progress)
      : records_(records), profile_(records.profile), progress_(progress) {}

  void add(FileKind kind, const InputFile& file) { files_.emplace(kind, file); }

  // Each further file's devices are numbered on from the last's.
  void read_operations() {
    int64_t first_device = 0;
    for_each(FileKind::kOperations, [&](const InputFile& file) {
      if (!table_) table_.emplace();
      ttnn::read_operations(file, progress_, first_device, profile_, *table_);
      for (const OperatorCall& one : table_->log.calls)
        first_device = std::max(first_device, one.device.value_or(0) + 1);
    });
  }

  Profile assemble(const std::string& name) && {
    read_operations();
    ttnn::replay_memory(records_);
    build_timeline();
    read_side_files();
    profile_.warnings.set_file(name);
    if (!records_.map.operations.empty()) add_memory();
    if (table_) profile_.operator_calls = std::make_shared<OperatorCalls>(std::move(table_->log));
    describe(name);
    return std::move(profile_);
  }

 private:
  void for_each(FileKind kind, const std::function<void(const InputFile&)>& read) {
    const auto range = files_.equal_range(kind);
    for (auto file = range.first; file != range.second; ++file) {
      profile_.warnings.set_file(file->second.name());
      try {
        read(file->second);
      } catch (const FileError& error) {
        if (file == files_.begin() && records_.map.operations.empty() && kind != FileKind::kTraffic) throw;
        if (files_.size() == 1 && records_.map.operations.empty()) throw;
        profile_.warnings.report({"run.unreadable_file", fmt::format("Left out: {}.", error.cause())});
      }
    }
  }

  void build_timeline() {
    ttnn::DeviceLogTitle title;
    for_each(FileKind::kDeviceLog, [&](const InputFile& file) { title = ttnn::read_device_log_title(file); });
    ttnn::DeviceClocks clocks{title.clock_mhz ? title.clock_mhz : table_ ? table_->clock_mhz : std::nullopt};
    architecture_ = title.architecture;
    TimelineBuilder builder(profile_);
    if (table_) {
      settle_architecture(title, clocks.megahertz);
      add_dispatch_spans(*table_, clocks, profile_, builder);
    }
    const bool has_log = files_.contains(FileKind::kDeviceLog);
    const bool has_trace =
        !has_log && !table_ && records_.map.operations.empty() && files_.contains(FileKind::kNocTrace);
    ttnn::CoreZones zones(clocks, profile_, builder);
    for_each(FileKind::kDeviceLog, [&](const InputFile& file) { zones.read_device_log(file, progress_); });
    // NPE's timelines hold the same transfers, and their congestion too.
    const bool wants_transfers = !files_.contains(FileKind::kTraffic);
    for_each(FileKind::kNocTrace, [&](const InputFile& file) {
      if (!has_trace && !wants_transfers) return;
      const Json events = ttnn::read_json_file(file, progress_);
      if (has_trace) zones.read_noc_trace(events);
      if (!has_trace && !has_log && !table_) return;  // Nothing else here runs on the device's clock.
      traced_.push_back(ttnn::read_noc_transfers(events, architecture_, clocks, profile_, builder));
      traced_.back().name = file.base_name();
    });
    zones.finish(!table_);
    if (!table_ && !has_log) ttnn::add_operation_spans(records_.map, profile_, builder);
    builder.finish();
    if (table_) ttnn::finish_dispatches(table_->log, builder, profile_);
    profile_.counts_cycles = !table_ && !clocks.megahertz && (has_log || has_trace);
    profile_.clock_mhz = clocks.megahertz;
  }

  void settle_architecture(const ttnn::DeviceLogTitle& title, std::optional<double> clock_mhz) {
    constexpr double kFastestWormhole = 1200;
    OperatorCalls& log = table_->log;
    if (!log.architecture_is_recorded) {
      log.architecture_is_recorded = !title.architecture.empty();
      log.architecture = log.architecture_is_recorded   ? title.architecture
                         : clock_mhz > kFastestWormhole ? "blackhole"
                                                        : "wormhole";
    }
    if (!log.worker_cores) log.worker_cores = title.worker_cores;
    architecture_ = log.architecture;
  }

  void read_side_files() {
    Traffic traffic;
    for_each(FileKind::kTraffic, [&](const InputFile& file) {
      traffic.timelines.push_back(ttnn::read_npe_timeline(file, progress_, profile_.strings));
    });
    for_each(FileKind::kManifest, [&](const InputFile& file) { ttnn::read_npe_manifest(file, traffic); });
    std::ranges::move(traced_, std::back_inserter(traffic.timelines));
    if (!traffic.timelines.empty()) profile_.traffic = std::make_shared<Traffic>(std::move(traffic));
    Topology topology;
    for_each(FileKind::kCluster, [&](const InputFile& file) { topology = ttnn::read_cluster_descriptor(file); });
    for_each(FileKind::kMesh, [&](const InputFile& file) { ttnn::read_mesh_places(file, topology); });
    if (!topology.chips.empty()) profile_.topology = std::make_shared<Topology>(std::move(topology));
    for_each(FileKind::kConfig, [&](const InputFile& file) {
      const Json config = ttnn::read_json_file(file);
      if (!config["report_name"].is_null()) profile_.properties.emplace_back("report_name", config["report_name"].text);
    });
  }

  void add_memory() {
    MemoryMap& map = records_.map;
    if (table_) ttnn::link_dispatches(table_->log, map, profile_);
    profile_.memory = ttnn::memory_spaces_of(map, profile_);
    profile_.graph = std::make_shared<Graph>(ttnn::operation_graph(map, profile_.strings));
    profile_.memory_map = std::make_shared<MemoryMap>(std::move(map));
  }

  void describe(const std::string& name) {
    profile_.format = kTenstorrentFormat.name;
    profile_.framework = "TT-NN";
    profile_.file = profile_.identity.worker = name;
    profile_.hardware.platform = "Tenstorrent";
    std::set<int64_t> devices;
    for (const Track& track : profile_.timeline.tracks) {
      if (track.device) devices.insert(*track.device);
    }
    for (const auto& device : records_.devices) devices.insert(device.first);
    for (const int64_t id : devices) {
      profile_.hardware.devices.push_back({.id = id,
                                           .name = architecture_.empty() ? "" : "Tenstorrent " + architecture_,
                                           .architecture = architecture_});
    }
    profile_.recording_hints = {
        {Facet::kMemory, kMemoryHint},
        {Facet::kMemoryMap, kMemoryHint},
        {Facet::kGraph, kMemoryHint},
        {Facet::kDeviceWork, kPerformanceHint},
        {Facet::kDispatches, kPerformanceHint},
        {Facet::kTensorStats, "add \"enable_comparison_mode\": true to TTNN_CONFIG_OVERRIDES"},
        {Facet::kTraffic, "add --collect-noc-traces to `python -m tracy` and open the folder that holds npe_viz"},
        {Facet::kTopology, "open the memory report's whole folder, which holds cluster_descriptor.yaml"}};
    const auto lacks = [&](FileKind present, bool has_main, std::string_view main) {
      if (files_.contains(present) && !has_main)
        profile_.warnings.report({"tenstorrent.missing_file", fmt::format("There is no {}; the rest was read.", main)});
    };
    lacks(FileKind::kDeviceLog, profile_.has(Facet::kDispatches), "ops_perf_results*.csv, so programs have no names");
    lacks(FileKind::kConfig, profile_.has(Facet::kMemoryMap), "db.sqlite with operations in it");
    lacks(FileKind::kManifest, profile_.has(Facet::kTraffic), "timeline beside the NPE manifest");
  }

  ttnn::RankRecords& records_;
  Profile& profile_;
  Progress* progress_;
  std::multimap<FileKind, InputFile> files_;
  std::optional<ttnn::OperationsTable> table_;
  std::string architecture_;
  std::vector<TrafficTimeline> traced_;  // Of raw traces.
};

std::vector<Profile> read_reports(const std::vector<InputFile>& files, const ReadOptions& options) {
  const FileKind first = ttnn::kind_of(files.front());
  ttnn::Ranks ranks;
  if (first == FileKind::kDatabase) ranks = ttnn::read_memory_database(files.front(), options.progress);
  if (first == FileKind::kCapturedGraph) ranks = ttnn::read_lone_graph(files.front(), options.progress);
  const int64_t lowest = ranks.empty() ? 0 : ranks.begin()->first;
  bool has_ranks = ranks.size() > 1 || lowest > 0;
  std::map<int64_t, ReportAssembly> assemblies;
  const auto assembly = [&](int64_t rank) -> ReportAssembly& {
    return assemblies.try_emplace(rank, ranks[rank], options.progress).first->second;
  };
  for (const auto& rank : ranks) assembly(rank.first);
  for (const InputFile& file : std::span(files).subspan(ranks.empty() ? 0 : 1)) {
    const std::optional<int64_t> rank = ttnn::rank_in_name(file);
    has_ranks |= rank.has_value();
    assembly(rank.value_or(lowest)).add(ttnn::kind_of(file), file);
  }
  std::vector<Profile> profiles;
  for (auto& [rank, parts] : assemblies) {
    profiles.push_back(std::move(parts).assemble(files.front().name()));
    profiles.back().identity.rank = has_ranks ? rank : ttnn::rank_in_name(files.front());
  }
  return profiles;
}

}  // namespace

const Format kTenstorrentFormat{.name = "tenstorrent",
                                .sniff = [](const Sample& sample) { return ttnn::kind_of(sample).has_value(); },
                                .read = read_reports,
                                .regroup = ttnn::sort_into_reports,
                                .has_one_process = true};

Profile read_joined_operations(const std::vector<InputFile>& files) {
  ttnn::RankRecords records;
  ReportAssembly assembly(records, nullptr);
  for (const InputFile& file : files) assembly.add(FileKind::kOperations, file);
  return std::move(assembly).assemble(files.front().name());
}

}  // namespace opscope
