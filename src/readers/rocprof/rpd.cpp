#include <fmt/core.h>

#include "base/text.h"
#include "readers/gpu/id_table.h"
#include "readers/gpu/recording.h"
#include "readers/rocprof/forms.h"

namespace opscope::rocprof {
namespace {

constexpr std::pair<Facet, std::string_view> kRpdHints[] = {
    {Facet::kOperators, "run PyTorch inside `with torch.autograd.profiler.emit_nvtx():`"},
    {Facet::kShapes, "pass record_shapes=True to torch.autograd.profiler.emit_nvtx"},
};
constexpr gpu::Profiler kRpd{"rpd", "rpd", "ROCm", kRpdHints};

constexpr Problem kOtherOperations{
    "trace.unsupported_event",
    "Device operations that are neither kernels nor copies, such as barriers, were left out."};

class RpdReader {
 public:
  RpdReader(const SqliteFile& database, gpu::Recordings& recordings)
      : database_(database), recordings_(recordings), strings_(database.rows("rocpd_string", {"id", "string"})) {}

  void read() {
    read_calls();
    read_operations();
    read_monitors();
  }

 private:
  struct Call {
    int32_t process = 0;
    bool counts_threads = false;  // Its grid does, and not blocks.
  };

  StringId string_in(gpu::Recording& process, int64_t id) {
    return process.name_for(0, id, [&] { return strings_[id]; });
  }

  void read_calls() {
    // From schema 3 on, arguments have a table of their own.
    gpu::TextTable unique_strings(database_.rows("rocpd_ustring", {"id", "string"}));
    gpu::TextTable& arguments = database_.has_table("rocpd_ustring") ? unique_strings : strings_;
    const auto take = [&](const int64_t* row) {
      const auto id = static_cast<int32_t>(row[1]);
      gpu::Recording& process = recordings_.of(id);
      const Interval time{row[3], row[4]};
      const std::string_view name = strings_[row[5]];
      calls_.add(row[0], {id, name == "hipExtModuleLaunchKernel" || name == "hipHccModuleLaunchKernel"});
      if (name == "UserMarker") {
        process.add_range(process.thread(row[2]), arguments[row[6]], time);
      } else if (name == "hcc_activity_callback" || name == "rpdflush" || name.ends_with("Table::writeRows")) {
        process.add(process.thread(row[2], TrackKind::kProfiler), string_in(process, row[5]), SpanKind::kOther, time);
      } else if (name.starts_with("hip") || name.starts_with("cu") || name.starts_with("nccl")) {
        process.add_call(process.thread(row[2]), string_in(process, row[5]), time, row[0]);
      } else {
        process.add_range(process.thread(row[2]), name, time, false);
      }
    };
    database_.scan_rows("rocpd_api", {"id", "pid", "tid", "start", "end", "apiName_id", "args_id"}, take);
  }

  // By call. They belong to the profile of the call's process.
  gpu::IdTable<DetailsId> read_details() {
    gpu::IdTable<DetailsId> details;
    database_.scan_rows(
        "rocpd_kernelapi",
        {"api_ptr_id", "gridX", "gridY", "gridZ", "workgroupX", "workgroupY", "workgroupZ", "groupSegmentSize"},
        [&](const int64_t* row) {
          const Call* call = calls_.find(row[0]);
          if (call == nullptr) return;
          const gpu::LaunchShape shape{{row[1], row[2], row[3]}, {row[4], row[5], row[6]}, kUnknown, row[7]};
          details.add(row[0], recordings_.of(call->process)
                                  .kernel_details(call->counts_threads ? shape.with_grid_in_blocks() : shape, 0));
        });
    database_.scan_rows("rocpd_copyapi", {"api_ptr_id", "size"}, [&](const int64_t* row) {
      if (const Call* call = calls_.find(row[0]))
        details.add(row[0], recordings_.of(call->process).copy_details(row[1]));
    });
    return details;
  }

  // Operations name no process. One without a launch goes to the process that launches others on its GPU.
  std::map<int64_t, int64_t> owners_of_gpus(gpu::IdTable<int64_t>& launches) {
    std::map<int64_t, int64_t> owners;
    if (recordings_.all().size() < 2) return owners;
    database_.scan_rows("rocpd_op", {"id", "gpuId"}, [&](const int64_t* row) {
      if (const Call* call = calls_.find(launches.find_or(row[0], kUnknown))) owners.try_emplace(row[1], call->process);
    });
    return owners;
  }

  void read_operations() {
    gpu::IdTable<DetailsId> details = read_details();
    gpu::IdTable<int64_t> launches;
    database_.scan_rows("rocpd_api_ops", {"op_id", "api_id"},
                        [&](const int64_t* row) { launches.add(row[0], row[1]); });
    std::map<int64_t, int64_t> owners = owners_of_gpus(launches);
    const int64_t first_process = recordings_.all().empty() ? kUnknown : recordings_.all().begin()->first.second;
    const auto take = [&](const int64_t* row) {
      const std::string_view type = strings_[row[6]];
      const bool is_copy = type.starts_with("Copy") || type.starts_with("Fill");
      if (!is_copy && type != "KernelExecution" && type != "Task") return recordings_.warnings.report(kOtherOperations);
      const int64_t launch = launches.find_or(row[0], kUnknown);
      const Call* call = calls_.find(launch);
      gpu::Recording& process =
          recordings_.of(call != nullptr ? call->process : owners.try_emplace(row[1], first_process).first->second);
      process.add_launched(process.stream(row[1], row[2]),
                           string_in(process, is_copy || strings_[row[5]].empty() ? row[6] : row[5]),
                           is_copy ? SpanKind::kMemory : SpanKind::kCompute, {row[3], row[4]},
                           details.find_or(launch, kNoDetails), launch);
    };
    database_.scan_rows("rocpd_op", {"id", "gpuId", "queueId", "start", "end", "description_id", "opType_id"}, take);
  }

  // These number the GPUs in another way than operations do, so they are not put on a device's track.
  void read_monitors() {
    const auto& all = recordings_.all();
    const auto busy = std::ranges::find_if(all, [](const auto& one) { return one.second->has_work(); });
    if (busy == all.end()) return;
    gpu::Recording& process = *busy->second;
    StringPool& strings = process.profile.strings;
    SqliteRows rows = database_.rows("rocpd_monitor", {"deviceType", "deviceId", "monitorType", "start", "value"});
    while (rows.next()) {
      const Nanos time = rows.integer(3).value_or(kUnknown);
      const std::optional<double> value = rows.number(4);
      if (!value || time < -kLatestTime || time > kLatestTime) continue;
      const StringId name = strings.intern(fmt::format("{} {} {}", rows.text(0), rows.text(1), rows.text(2)));
      process.builder.add_counter_sample(strings.intern("monitor"), name, time, *value);
    }
  }

  const SqliteFile& database_;
  gpu::Recordings& recordings_;
  gpu::TextTable strings_;
  gpu::IdTable<Call> calls_;
};

}  // namespace

std::vector<Profile> read_rpd(const SqliteFile& database, const InputFile& file) {
  gpu::Recordings recordings(kRpd, file.name(), file.size());
  RpdReader(database, recordings).read();
  return std::move(recordings).finish();
}

}  // namespace opscope::rocprof
