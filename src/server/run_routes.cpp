#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <set>

#include "base/numbers.h"
#include "model/operator_calls.h"
#include "render/json.h"
#include "server/routes.h"
#include "views/common/visit.h"
#include "views/list/views.h"

namespace opscope {
namespace {

// Up to this size, every profile of a run is looked at to see what it holds. Beyond it, the first stands for the rest.
constexpr int64_t kSmallRunBytes = 16 << 20;

using Profiles = std::vector<std::shared_ptr<const Profile>>;

Profiles profiles_to_describe(ServedRun& served, const Selection& selection) {
  const Run& run = served.run();
  const bool is_small = served.status().bytes_total <= kSmallRunBytes;
  Profiles profiles;
  for (const RunEntry& entry : run.entries) {
    if (!selection.ranks.empty() && std::ranges::count(selection.ranks, entry.rank) == 0) continue;
    if (!is_small && !profiles.empty() && profiles.front()->rank != entry.rank) break;
    try {
      profiles.push_back(entry.load());
    } catch (const FileError&) {
      continue;  // Each view warns of it.
    }
    if (!is_small && profiles.back()->has(Facet::kTimeline)) break;
  }
  // A selection that matches nothing must still leave the user a page on which to change it.
  if (profiles.empty() && !selection.ranks.empty()) return profiles_to_describe(served, {});
  if (profiles.empty()) throw FileError(run.path, "none of its profiles can be read any more");
  std::stable_partition(profiles.begin(), profiles.end(),
                        [](const auto& profile) { return profile->has(Facet::kTimeline); });
  return profiles;
}

// For a run whose own profiler cannot record the facet.
std::string_view where_facet_is_from(Facet facet) {
  static constexpr std::pair<Facet, std::string_view> kSources[] = {
      {Facet::kUnitCosts, "a profile of Qualcomm's QNN, ExecuTorch or ONNX Runtime"},
      {Facet::kDispatches, "Tenstorrent's performance report, which `python -m tracy -r` writes"},
      {Facet::kTraffic, "Tenstorrent's NoC traces, as NPE simulates them"},
      {Facet::kTopology, "the cluster_descriptor.yaml of a Tenstorrent memory report"},
      {Facet::kMemoryMap, "the db.sqlite of a Tenstorrent memory report"},
      {Facet::kGraph, "a model's .onnx, .pte or QNN _net.json, opened alone or in the run's folder"},
      {Facet::kMemory, "`opscope.record_memory`, or from PyTorch's profiler with profile_memory=True"},
      {Facet::kTensorStats, "`opscope.record_numerics`, or from Paddle's precision logs"},
      {Facet::kServerSteps, "the profiler of a recent vLLM, SGLang or ATOM"},
      {Facet::kFlightRecord,
       "PyTorch's flight recorder, with TORCH_FR_BUFFER_SIZE=2000 and TORCH_NCCL_DUMP_ON_TIMEOUT=1"},
      {Facet::kMeasuredKernels, "`ncu --csv` or `rocprofv3 --pmc`"},
      {Facet::kCollectives, "a trace of a job whose ranks communicate"},
      {Facet::kStacks, "PyTorch's profiler with with_stack=True"}};
  const auto found = std::ranges::find(kSources, facet, &std::pair<Facet, std::string_view>::first);
  return found != std::end(kSources) ? found->second : "a trace, such as `opscope.profile` records of PyTorch";
}

class Availabilities {
 public:
  explicit Availabilities(const Profiles& profiles) : profiles_(profiles) {}

  void write(JsonWriter& out, const std::vector<Facet>& needs) {
    const auto missing = std::ranges::find_if(needs, [&](Facet facet) { return !present(facet); });
    const bool available = missing == needs.end();
    out.begin_object().key("available").boolean(available);
    write_json(out.key("reason"), available ? Value() : missing_facet_message(*missing, ""));
    write_json(out.key("hint"), available ? Value() : hint_for(*missing));
    out.end_object();
  }

 private:
  bool present(Facet facet) {
    if (!known_.contains(facet)) {
      known_[facet] = std::ranges::any_of(profiles_, [&](const auto& profile) { return profile->has(facet); });
    }
    return known_[facet];
  }

  Value hint_for(Facet missing) const {
    for (const auto& [facet, hint] : profiles_.front()->recording_hints) {
      if (facet == missing) return fmt::format("To record that, {}.", hint);
    }
    return fmt::format("That comes from {}.", where_facet_is_from(missing));
  }

  const Profiles& profiles_;
  std::map<Facet, bool> known_;
};

void write_profile_list(JsonWriter& out, const Run& run) {
  out.key("profiles").begin_array();
  for (const RunEntry& entry : run.entries) {
    out.begin_object().key("index").integer(&entry - run.entries.data()).key("rank").integer(entry.rank);
    out.key("capture").integer(entry.capture).key("file").text(entry.file).end_object();
  }
  out.end_array();
}

void write_recording_list(JsonWriter& out, const Run& run) {
  std::vector<RecordingLabel> labels = {run.recording};
  for (const Run& other : run.other_recordings) labels.push_back(other.recording);
  std::ranges::sort(labels, {}, &RecordingLabel::number);
  out.key("recording").integer(run.recording.number).key("recordings").begin_array();
  for (const RecordingLabel& label : labels) {
    out.begin_object().key("number").integer(label.number).key("description").text(label.description);
    out.key("whole").boolean(label.is_whole).key("repeat").boolean(label.is_repeat).end_object();
  }
  out.end_array();
}

}  // namespace

void write_run(JsonWriter& out, const ServedRun& served) {
  static constexpr std::array<std::string_view, 4> kStates = {"closed", "loading", "ready", "failed"};
  const RunLabel& label = served.label();
  const RunStatus status = served.status();
  out.key("id").text(label.id).key("name").text(label.name).key("path").text(label.path);
  out.key("uploaded").boolean(label.uploaded).key("state").text(kStates[static_cast<size_t>(status.state)]);
  write_json(out.key("bytes"), status.bytes);
  write_json(out.key("uploaded_at_ms"), label.uploaded ? Value(label.uploaded_at / 1'000'000) : Value());
  write_json(out.key("error"), text_or_null(status.error));
  if (!status.reading) return void(out.key("progress").null());
  out.key("progress").begin_object().key("done").integer(status.bytes_done);
  out.key("total").integer(status.bytes_total).end_object();
}

HttpResponse get_runs(const Call& call) {
  return json_reply([&](JsonWriter& out) {
    out.key("version").text(OPSCOPE_VERSION).key("runs").begin_array();
    for (const std::shared_ptr<ServedRun>& run : call.workbench.runs()) {
      write_run(out.begin_object(), *run);
      out.end_object();
    }
    out.end_array();
  });
}

HttpResponse post_run(const Call& call) {
  std::string path = call.body_text("path");
  const char* home = std::getenv("HOME");
  if (home != nullptr && (path == "~" || path.starts_with("~/"))) path.replace(0, 1, home);
  std::error_code ignored;
  // Reading one of these could wait for ever, and take input that is meant for someone else.
  if (path == "-" || std::filesystem::is_other(path, ignored))
    throw FileError(path, "it is neither a file nor a folder");
  const std::shared_ptr<ServedRun> run = call.workbench.open({path});
  run->start_loading();
  return json_reply([&](JsonWriter& out) { write_run(out, *run); });
}

HttpResponse post_recording(const Call& call) {
  const std::optional<int64_t> number = parse_integer(call.captures.back());
  if (!number || *number < 1 || *number > std::ssize(call.served->run().other_recordings) + 1)
    throw HttpError(404, "The run has no such recording.");
  const bool is_open = number == call.served->run().recording.number;
  const std::shared_ptr<ServedRun> run = is_open ? call.served : call.workbench.open_recording(*call.served, *number);
  run->start_loading();
  return json_reply([&](JsonWriter& out) { write_run(out, *run); });
}

HttpResponse post_clock(const Call& call) {
  const std::optional<double> megahertz = parse_double(call.captures.back());
  if (!(megahertz >= 1 && megahertz <= 1e6)) throw Error("A clock takes a number of MHz from 1 to 1,000,000.");
  const std::shared_ptr<ServedRun> run = call.workbench.open_at_clock(*call.served, *megahertz);
  run->start_loading();
  return json_reply([&](JsonWriter& out) { write_run(out, *run); });
}

HttpResponse delete_run(const Call& call) {
  call.workbench.close(call.served->label().id);
  return json_reply();
}

HttpResponse get_run(const Call& call) {
  const Selection selection = call.selection();
  const Profiles profiles = profiles_to_describe(*call.served, selection);
  const Profile& first = *profiles.front();
  std::set<int64_t> steps;
  for (const std::shared_ptr<const Profile>& profile : profiles) {
    const Scope scope(*profile, {.step_marker = selection.step_marker});
    for (const TimedStep& step : scope.all_steps()) steps.insert(step.number.value_or(0));
  }
  return json_reply([&](JsonWriter& out) {
    write_run(out, *call.served);
    write_profile_list(out, call.served->run());
    write_recording_list(out, call.served->run());
    const bool takes_clock =
        first.counts_cycles || call.served->label().clock_mhz ||
        (first.has(Facet::kUnitCosts) && (first.operator_calls->in_cycles || first.operator_calls->may_be_cycles));
    write_json(out.key("takes_clock").boolean(takes_clock).key("clock_mhz"), first.clock_mhz);
    out.key("framework").text(first.framework);
    write_json(out.key("steps"), Value::List(steps.begin(), steps.end()));
    write_json(out.key("duration_ns"), first.has(Facet::kTimeline) ? first.timeline.extent.length() : Value());
    Availabilities availabilities(profiles);
    out.key("views").begin_object();
    for (const View& view : all_views()) {
      std::vector<Facet> needs = view.needs;
      std::erase_if(needs, [&](Facet facet) { return call.served->run().has_beside(facet); });
      // A comparison takes times, or else memory.
      if (view.name == "compare" && !first.has(Facet::kMemory)) needs = {Facet::kTimeline};
      availabilities.write(out.key(view.name), needs);
    }
    out.end_object();
    availabilities.write(out.key("timeline"), {Facet::kTimeline});
    availabilities.write(out.key("device_work"), {Facet::kDeviceWork});
  });
}

HttpResponse post_upload(const Call& call) {
  constexpr size_t kLongestName = 1024;
  const std::string id = call.workbench.begin_upload(call.body_text("name").substr(0, kLongestName));
  return json_reply([&](JsonWriter& out) { out.key("id").text(id); });
}

HttpResponse put_upload_file(const Call& call) {
  const ByteStream nothing = [](const auto& /*receive*/) {};
  call.workbench.add_to_upload(call.captures[0], call.text("path"), call.request.body ? call.request.body : nothing);
  return json_reply();
}

HttpResponse post_upload_finish(const Call& call) {
  const std::shared_ptr<ServedRun> run = call.workbench.finish_upload(call.captures[0]);
  return json_reply([&](JsonWriter& out) { write_run(out, *run); });
}

HttpResponse delete_upload(const Call& call) {
  call.workbench.abandon_upload(call.captures[0]);
  return json_reply();
}

}  // namespace opscope
