#include "readers/nsight/database.h"

#include <fmt/core.h>

#include <set>

#include "base/error.h"
#include "base/text.h"

namespace opscope::nsight {
namespace {

constexpr std::pair<Facet, std::string_view> kSystemsHints[] = {
    {Facet::kDeviceWork, "run `nsys profile -t cuda,nvtx --cuda-graph-trace=node`"},
    {Facet::kRuntimeCalls, "run `nsys profile -t cuda,nvtx`"},
    {Facet::kOperators, "run PyTorch inside `with torch.autograd.profiler.emit_nvtx():`"},
    {Facet::kShapes, "pass record_shapes=True to torch.autograd.profiler.emit_nvtx"},
    {Facet::kCollectives, "profile a job that uses NCCL"},
    {Facet::kMeasuredKernels, "save the output of `ncu --csv --set full` beside the export, and open the folder"},
};
constexpr gpu::Profiler kSystems{"nsight", "Nsight Systems", "CUDA", kSystemsHints};

constexpr Problem kWholeGraphs{"nsight.whole_graphs",
                               "Each replay of a CUDA graph is one event, without the kernels in it. To see those, "
                               "record with --cuda-graph-trace=node."};

// The kinds of key for Recording::name_for().
enum NameKind : uint8_t { kAsStored, kCallName, kCopyName, kFillName, kGraphName, kWaitName };

constexpr std::string_view kCopyKinds[] = {"Unknown", "HtoD",         "DtoH",         "HtoA",        "AtoH",
                                           "AtoA",    "AtoD",         "DtoA",         "DtoD",        "HtoH",
                                           "PtoP",    "Unified HtoD", "Unified DtoH", "Unified DtoD"};
constexpr std::string_view kMemoryKinds[] = {"Pageable", "Pinned",        "Device",        "Array",
                                             "Managed",  "Device Static", "Managed Static"};
constexpr std::string_view kWaitKinds[] = {"Unknown Sync", "Event Sync", "Stream Wait Event", "Stream Sync",
                                           "Context Sync"};

std::string_view word_for(std::span<const std::string_view> words, int64_t code) {
  return code >= 0 && code < std::ssize(words) ? words[code] : "Unknown";
}

// "cudaLaunchKernel_v7000"
std::string_view without_version(std::string_view name) {
  constexpr size_t kFewestDigits = 4;
  const std::string_view stem = name.substr(0, name.find_last_not_of("0123456789") + 1);
  return stem.ends_with("_v") && name.size() - stem.size() >= kFewestDigits ? stem.substr(0, stem.size() - 2) : name;
}

class ExportReader {
 public:
  ExportReader(const SqliteFile& database, gpu::Recordings& processes)
      : database_(database), processes_(processes), export_{database, processes} {}

  void read() {
    read_machine();
    processes_.on_new = [this](gpu::Recording& process, int64_t id) { describe(process.profile, id); };
    read_kernels();
    read_graphs();
    const bool has_kernels = processes_.has_work();
    read_copies();
    read_calls();
    read_waits();
    read_nvtx(export_);
    if (processes_.all().empty()) processes_.of(kUnknown);
    processes_.on_new = {};
    read_threads();
    read_gpu_metrics();
    if (!has_kernels) report_diagnosis();
  }

 private:
  // The first columns of each table of the device.
  enum : uint8_t { kStart, kEnd, kProcess, kDevice, kStream, kCorrelation, kOwn };

  template <typename Take>
  void scan_device_table(std::string_view kind, std::vector<std::string_view> own, Take take) {
    own.insert(own.begin(), {"start", "end", "globalPid", "deviceId", "streamId", "correlationId"});
    database_.scan_rows(fmt::format("CUPTI_ACTIVITY_KIND_{}", kind), own,
                        [&](const int64_t* row) { take(export_.process(row[kProcess]), row, row + kOwn); });
  }

  static void add_work(gpu::Recording& process, const int64_t* row, StringId name, SpanKind kind, DetailsId details) {
    process.add_launched(process.stream(row[kDevice], row[kStream]), name, kind, {row[kStart], row[kEnd]}, details,
                         row[kCorrelation]);
  }

  StringId stored_name(gpu::Recording& process, int64_t id) {
    return process.name_for(kAsStored, id, [&] { return export_.strings[id]; });
  }

  void read_kernels() {
    scan_device_table("KERNEL",
                      {"demangledName|shortName", "gridX", "gridY", "gridZ", "blockX", "blockY", "blockZ",
                       "registersPerThread", "staticSharedMemory", "dynamicSharedMemory"},
                      [&](gpu::Recording& process, const int64_t* row, const int64_t* own) {
                        const gpu::LaunchShape shape{
                            {own[1], own[2], own[3]}, {own[4], own[5], own[6]}, own[7], gpu::known_sum(own[8], own[9])};
                        add_work(process, row, stored_name(process, own[0]), SpanKind::kCompute,
                                 process.kernel_details(shape, row[kDevice]));
                      });
  }

  void read_graphs() {
    scan_device_table("GRAPH_TRACE", {"graphId"}, [&](gpu::Recording& process, const int64_t* row, const int64_t* own) {
      const auto name = [&] { return fmt::format("CUDA graph {}", std::max<int64_t>(own[0], 0)); };
      add_work(process, row, process.name_for(kGraphName, own[0], name), SpanKind::kCompute, kNoDetails);
      process.profile.warnings.report(kWholeGraphs);
    });
  }

  void read_copies() {
    const auto copy = [&](gpu::Recording& process, const int64_t* row, const int64_t* own) {
      const auto code = [&](int column) { return std::clamp<int64_t>(own[column], -1, 254) + 1; };
      const StringId name = process.name_for(kCopyName, code(1) << 16 | code(2) << 8 | code(3), [&] {
        return fmt::format("Memcpy {} ({} -> {})", word_for(kCopyKinds, own[1]), word_for(kMemoryKinds, own[2]),
                           word_for(kMemoryKinds, own[3]));
      });
      add_work(process, row, name, SpanKind::kMemory, process.copy_details(own[0]));
    };
    const auto fill = [&](gpu::Recording& process, const int64_t* row, const int64_t* own) {
      const auto name = [&] { return fmt::format("Memset ({})", word_for(kMemoryKinds, own[1])); };
      add_work(process, row, process.name_for(kFillName, own[1], name), SpanKind::kMemory,
               process.copy_details(own[0]));
    };
    scan_device_table("MEMCPY", {"bytes", "copyKind", "srcKind", "dstKind"}, copy);
    scan_device_table("MEMSET", {"bytes", "memKind"}, fill);
  }

  void read_calls() {
    constexpr int64_t kBacktrace = 67;  // It repeats a call.
    const auto take = [&](const int64_t* row) {
      if (row[5] == kBacktrace) return;
      gpu::Recording& process = export_.process(row[2]);
      const StringId name =
          process.name_for(kCallName, row[4], [&] { return without_version(export_.strings[row[4]]); });
      process.add_call(process.thread(Export::thread_in(row[2])), name, {row[0], row[1]}, row[3]);
    };
    database_.scan_rows("CUPTI_ACTIVITY_KIND_RUNTIME",
                        {"start", "end", "globalTid", "correlationId", "nameId", "eventClass"}, take);
  }

  // Their `deviceId` is often 0 whatever the device, so the stream tells. Waits for no stream show as calls alone.
  void read_waits() {
    absl::flat_hash_map<std::pair<const gpu::Recording*, std::string>, int64_t> devices;
    for (const auto& entry : processes_.all()) {
      const Profile& profile = entry.second->profile;
      for (const Track& track : profile.timeline.tracks) {
        if (track.device) devices[{entry.second.get(), std::string(profile.strings[track.thread])}] = *track.device;
      }
    }
    const auto take = [&](gpu::Recording& process, const int64_t* row, const int64_t* own) {
      const auto device = devices.find({&process, std::to_string(row[kStream])});
      if (device == devices.end()) return;
      process.add_launched(process.stream(device->second, row[kStream], TrackKind::kStreamMarkers),
                           process.name_for(kWaitName, own[0], [&] { return word_for(kWaitKinds, own[0]); }),
                           SpanKind::kSync, {row[kStart], row[kEnd]}, kNoDetails, row[kCorrelation]);
    };
    scan_device_table("SYNCHRONIZATION", {"syncType"}, take);
  }

  // These tables also list processes that have nothing to do with the job.
  void read_threads() {
    database_.scan_rows("ThreadNames", {"globalTid", "nameId"}, [&](const int64_t* row) {
      gpu::Recording* process = export_.known_process(row[0]);
      if (process != nullptr && process->has_thread(Export::thread_in(row[0])))
        process->name_thread(Export::thread_in(row[0]), export_.strings[row[1]]);
    });
    database_.scan_rows("MPI_RANKS", {"globalTid", "rank"}, [&](const int64_t* row) {
      gpu::Recording* process = export_.known_process(row[0]);
      if (process != nullptr && row[1] >= 0) process->profile.identity.rank = row[1];
    });
    database_.scan_rows("PROFILER_OVERHEAD", {"globalTid", "nameId", "start", "end"}, [&](const int64_t* row) {
      gpu::Recording* process = export_.known_process(row[0]);
      if (process == nullptr || row[3] < row[2]) return;
      process->add(process->thread(Export::thread_in(row[0]), TrackKind::kProfiler), stored_name(*process, row[1]),
                   SpanKind::kOther, {row[2], row[3]});
    });
    constexpr Nanos kYear2001 = 1'000'000'000'000'000'000;
    for (const auto& entry : processes_.all()) {
      // With --ts-normalize the times are dates already.
      entry.second->profile.timeline.clock_origin = entry.second->latest() > kYear2001 ? 0 : session_start_;
    }
  }

  void read_machine() {
    SqliteRows gpus = database_.rows("TARGET_INFO_GPU", {"id", "cuDevice", "name", "computeMajor", "computeMinor",
                                                         "totalMemory", "smCount", "memoryBandwidth"});
    while (gpus.next()) {
      const int64_t id = gpus.integer(0).value_or(0);
      gpus_[id] = {.id = gpus.integer(1).value_or(id),
                   .name = std::string(gpus.text(2)),
                   .architecture = gpus.text(3).empty() ? "" : fmt::format("{}.{}", gpus.text(3), gpus.text(4)),
                   .memory_bytes = gpus.integer(5),
                   .cores = gpus.integer(6),
                   .bytes_per_second = gpus.number(7)};
    }
    database_.scan_rows("TARGET_INFO_CUDA_DEVICE", {"pid", "cudaId", "gpuId"},
                        [&](const int64_t* row) { visible_[row[0]][row[1]] = row[2]; });
    database_.scan_rows("TARGET_INFO_SESSION_START_TIME", {"utcEpochNs"}, [&](const int64_t* row) {
      if (row[0] >= 0 && row[0] <= kLatestTime) session_start_ = row[0];
    });
    host_ = setting("TARGET_INFO_SYSTEM_ENV", "Hostname");
    version_ = setting(database_.has_table("META_DATA_EXPORT") ? "META_DATA_EXPORT" : "EXPORT_META_DATA",
                       "EXPORT_PRODUCT_VERSION");
  }

  std::string setting(std::string_view table, std::string_view name) const {
    for (SqliteRows rows = database_.rows(table, {"name", "value"}); rows.next();) {
      if (rows.text(0) == name) return std::string(rows.text(1));
    }
    return "";
  }

  // The machine's number for each GPU, by the number that this process has for it.
  std::map<int64_t, int64_t> gpus_seen_by(int64_t process) const {
    if (const auto found = visible_.find(process); found != visible_.end()) return found->second;
    std::map<int64_t, int64_t> all;
    for (const auto& [id, gpu] : gpus_) all.try_emplace(gpu.id, id);
    return all;
  }

  void describe(Profile& profile, int64_t process) const {
    for (const auto& [own_number, id] : gpus_seen_by(process)) {
      if (const auto gpu = gpus_.find(id); gpu != gpus_.end())
        profile.hardware.devices.emplace_back(gpu->second).id = own_number;
    }
    profile.identity.host = host_;
    if (!version_.empty()) profile.properties.emplace_back("Nsight Systems version", version_);
  }

  // A GPU's samples go to each process that uses it.
  void read_gpu_metrics() {
    struct Series {
      gpu::Recording* process;
      StringId device;
      StringId name;
    };
    absl::flat_hash_map<std::pair<int64_t, int64_t>, std::vector<Series>> series;
    for (SqliteRows rows = database_.rows("TARGET_INFO_GPU_METRICS", {"typeId", "metricId", "metricName"});
         rows.next();) {
      const int64_t type = rows.integer(0).value_or(0), gpu = type & 0xFF;
      std::vector<Series>& takers = series[{type, rows.integer(1).value_or(0)}] = {};
      for (const auto& entry : processes_.all()) {
        Profile& profile = entry.second->profile;
        std::optional<int64_t> number = gpus_.empty() ? std::optional(gpu) : std::nullopt;
        for (const auto& [own_number, id] : gpus_seen_by(entry.first.second)) number = id == gpu ? own_number : number;
        const bool is_used = std::ranges::count(profile.timeline.tracks, number, &Track::device) > 0;
        if (!number || (!is_used && entry.second->has_work())) continue;
        takers.push_back({entry.second.get(), profile.strings.intern(std::to_string(*number)),
                          profile.strings.intern(rows.text(2))});
      }
    }
    for (SqliteRows rows = database_.rows("GPU_METRICS", {"timestamp", "typeId", "metricId", "value"}); rows.next();) {
      const auto found = series.find({rows.integer(1).value_or(0), rows.integer(2).value_or(0)});
      const Nanos time = rows.integer(0).value_or(kUnknown);
      const std::optional<double> value = rows.number(3);
      if (found == series.end() || !value || time < -kLatestTime || time > kLatestTime) continue;
      for (const Series& one : found->second)
        one.process->builder.add_counter_sample(one.device, one.name, time, *value);
    }
  }

  // Only warnings and errors: the other messages quote command lines.
  void report_diagnosis() {
    constexpr int64_t kWarning = 2, kError = 3;
    constexpr size_t kMostMessages = 12;
    std::set<std::pair<int64_t, std::string>> worst_first;
    for (SqliteRows rows = database_.rows("DIAGNOSTIC_EVENT", {"severity", "text"}); rows.next();) {
      const int64_t severity = rows.integer(0).value_or(0);
      if ((severity == kWarning || severity == kError) && !trim(rows.text(1)).empty())
        worst_first.emplace(-severity, trim(rows.text(1)));
    }
    std::vector<std::string> quoted;
    for (const auto& message : worst_first) {
      if (quoted.size() < kMostMessages) quoted.push_back(fmt::format("\"{}\"", message.second));
    }
    processes_.warnings.report(
        {"nsight.no_kernels",
         quoted.empty() ? "The capture has no kernels. Record with `-t cuda`, and add --trace-fork-before-exec=true if "
                          "forked workers do the work."
                        : "The capture has no kernels. Nsight Systems said: " + join(quoted, "; ")});
  }

  const SqliteFile& database_;
  gpu::Recordings& processes_;
  Export export_;
  std::map<int64_t, Device> gpus_;
  std::map<int64_t, std::map<int64_t, int64_t>> visible_;  // By process.
  std::optional<Nanos> session_start_;
  std::string host_;
  std::string version_;
};

}  // namespace

std::vector<Profile> read_export(const SqliteFile& database, const std::string& file) {
  if (!database.has_table("StringIds")) {
    throw FileError(file, database.has_table("StringTable")
                              ? "it is a database of nvprof, which opscope does not read; record with `nsys profile`"
                              : "it has no table StringIds, which holds the names; export it again with all tables");
  }
  gpu::Recordings processes(kSystems, file);
  ExportReader(database, processes).read();
  return std::move(processes).finish();
}

}  // namespace opscope::nsight
