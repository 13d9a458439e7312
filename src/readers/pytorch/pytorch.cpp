#include "readers/pytorch/pytorch.h"

#include <absl/container/flat_hash_map.h>

#include <array>
#include <deque>
#include <set>

#include "model/memory_builder.h"
#include "model/runtime_calls.h"
#include "readers/chrome/dialect.h"
#include "readers/chrome/trace_head.h"
#include "readers/pytorch/arguments.h"
#include "readers/pytorch/categories.h"
#include "readers/pytorch/collectives.h"
#include "readers/pytorch/header.h"
#include "readers/pytorch/merged.h"
#include "readers/pytorch/overlong.h"
#include "readers/pytorch/stages.h"

namespace opscope {
namespace pytorch {
namespace {

using chrome::Event;
using chrome::EventRule;

constexpr Problem kZeroTimestamp{"trace.zero_timestamp",
                                 "Device events for which the profiler got no times were left out of all figures."};
constexpr Problem kOverlong{
    "trace.overlong_kernel",
    "Device events that outlast their next two on the stream were ended where the next starts."};
constexpr Problem kCounterMode{"trace.counter_mode",
                               "Recorded in CUPTI's counter mode, which gives kernels' metrics but not their times."};

constexpr Problem kMerged{"trace.merged_ranks",
                          "It holds several ranks, and was read as one: figures are their sums. Open the ranks' own "
                          "files."};
constexpr Problem kMergedUnlinked{"trace.merged_ranks",
                                  "It holds several ranks, and nothing says which launched a kernel. It was read as "
                                  "one, and operators have no device "
                                  "time. Open the ranks' own files."};

constexpr std::array<std::pair<Facet, std::string_view>, 11> kRecordingHints = {{
    {Facet::kOperators, "add ProfilerActivity.CPU to the activities of torch.profiler.profile"},
    {Facet::kDeviceWork, "add ProfilerActivity.CUDA to the activities of torch.profiler.profile"},
    {Facet::kShapes, "pass record_shapes=True to torch.profiler.profile"},
    {Facet::kModules, "pass with_stack=True to torch.profiler.profile"},
    {Facet::kStacks, "pass with_stack=True to torch.profiler.profile, or use opscope.profile"},
    {Facet::kServerSteps, "use the profiler of a recent vLLM, SGLang or ATOM, which annotates each step"},
    {Facet::kTensorStats, "run the model inside `with opscope.record_numerics(folder):`"},
    {Facet::kMemory, "pass profile_memory=True to torch.profiler.profile"},
    {Facet::kFlightRecord, "set TORCH_FR_BUFFER_SIZE=2000 and TORCH_NCCL_DUMP_ON_TIMEOUT=1, and open the dumps"},
    {Facet::kMeasuredKernels, "run the job under Nsight Compute or rocprofv3, and put its CSV beside the trace"},
    {Facet::kCollectives, "profile a job that uses torch.distributed"},
}};

constexpr uint64_t pair_key(StringId a, StringId b) { return uint64_t{index_of(a)} << 32 | index_of(b); }

class PyTorchDialect : public chrome::Dialect {
 public:
  // With `ranks`, the profile is all the ranks of a merged trace, and ties stay within each.
  explicit PyTorchDialect(Profile& profile, const MergedRanks* ranks = nullptr)
      : profile_(profile), strings_(profile.strings), builder_(profile), merged_(ranks) {}

  chrome::TracePart part() { return {*this, profile_, builder_}; }
  Json read(const InputFile& file, const ReadOptions& options) {
    return chrome::read_trace(file, options, *this, profile_, builder_);
  }

  // Nothing unless what was read comes from several ranks.
  std::optional<MergedRanks> merged_ranks() {
    const std::vector<HostProcesses::Process> hosts = hosts_.ranks(profile_.timeline, builder_.ties());
    if (hosts.empty()) return std::nullopt;
    return MergedRanks(hosts, {device_processes_.begin(), device_processes_.end()}, strings_);
  }

  Identity identity(const Json& header, const InputFile& file) const {
    return identity_of(header, file, std::string(strings_[first_host_process_]));
  }

  void finish(const Json& header, const InputFile& file, Identity identity) {
    profile_.file = file.name();
    profile_.identity = std::move(identity);
    builder_.finish(
        [&](Timeline& timeline) { profile_.warnings.report(kOverlong, {}, cut_overlong_work(timeline, builder_)); },
        [&] { mark_stages(profile_); });
    memory_.finish(builder_, profile_);
    find_collectives(profile_);
    report_lost_launches(profile_);
    apply_header(header, profile_);
    if (strings_.find("cuda_profiler_range")) profile_.warnings.report(kCounterMode);
    is_pytorch_ |= !header["deviceProperties"].is_null() || !header["distributedInfo"].is_null();
    profile_.format = is_pytorch_ ? "pytorch" : "chrome";
    profile_.framework = is_pytorch_ ? "PyTorch" : "Chrome trace";
    profile_.recording_hints = {kRecordingHints.begin(), kRecordingHints.end()};
  }

  chrome::Syntax syntax() const override {
    chrome::Syntax syntax = pytorch::syntax();
    syntax.make_argument_decoder = [this] { return argument_decoder(strings_, decoded_); };
    return syntax;
  }

  bool has_rules() const override { return merged_ == nullptr; }

  std::optional<EventRule> rule_for(const Event& first) override {
    if (first.phase != 'X') return flow_rule(first);
    const Arguments& arguments = arguments_of(first);
    const Meaning meaning = meaning_for(first, arguments);
    if (meaning.kind == SpanKind::kInstant || meaning.step) return std::nullopt;
    return span_rule(first, meaning, arguments);
  }

  void on_spans(const NewSpan& span, int64_t last_offset) override {
    const Track& track = profile_.timeline.tracks[span.track];
    if (!track.device && track.kind != TrackKind::kProfiler) hosts_.extend(track.process, last_offset);
  }

  void on_span(const Event& event) override {
    const Arguments& arguments = arguments_of(event);
    const Meaning meaning = meaning_for(event, arguments);
    if (meaning.kind == SpanKind::kInstant) return on_instant(event);
    if (is_device_work(meaning.kind) && event.time == 0 && event.duration == 0) {
      return profile_.warnings.report(kZeroTimestamp, event.offset);
    }
    chrome::add_by_rule(span_rule(event, meaning, arguments), event, builder_);
    if (meaning.step) builder_.add_step(*meaning.step, {event.time, event.time + event.duration});
  }

  void on_instant(const Event& event) override {
    const Arguments& arguments = arguments_of(event);
    const std::string_view name = strings_[event.name];
    if ((name == "[memory]" || name == "[OutOfMemory]") && arguments.memory_change) {
      return memory_.add(strings_.intern(arguments.on_host ? "host" : "device"),
                         arguments.on_host ? std::nullopt : arguments.device,
                         {.time = event.time,
                          .bytes = *arguments.memory_change,
                          .address = event.hot(kAddress).value_or(kUnknown),
                          .total_allocated = event.hot(kTotalAllocated).value_or(kUnknown),
                          // The host's allocator keeps no cache, and always says 0.
                          .total_reserved = arguments.on_host ? kUnknown : event.hot(kTotalReserved).value_or(kUnknown),
                          .thread = track_for(TrackKind::kThread, event.process, event.thread),
                          .is_refused = name != "[memory]"});
    }
    const bool own_mark = name.starts_with("Iteration Start: ") || name == "Record Window End";
    const TrackId track = track_for(own_mark ? TrackKind::kProfiler : TrackKind::kThread, event.process, event.thread);
    builder_.add_span({track, event.name, SpanKind::kInstant, event.time, 0, arguments.details});
  }

  void on_flow(const Event& event) override { chrome::add_by_rule(flow_rule(event), event, builder_); }

 private:
  EventRule span_rule(const Event& event, const Meaning& meaning, const Arguments& arguments) {
    const bool on_device = meaning.track == TrackKind::kStream || meaning.track == TrackKind::kStreamMarkers;
    const TrackId track =
        on_device ? stream_for(meaning.track, event, arguments) : track_for(meaning.track, event.process, event.thread);
    const StringId name =
        meaning.kind == SpanKind::kModule ? strings_.intern(module_name(strings_[event.name])) : event.name;
    if (!on_device && meaning.track != TrackKind::kProfiler) {
      hosts_.add(event, meaning.kind);
      if (first_host_process_ == StringId::kEmpty && meaning.is_pytorch) first_host_process_ = event.process;
    }
    EventRule rule{.span = NewSpan{track, name, meaning.kind, 0, 0, arguments.details, meaning.role}};
    if (event.hot(kCorrelation) && (on_device || meaning.kind == SpanKind::kRuntime))
      rule.ties[0] = {
          {TieKind::kLaunch, on_device ? TieEnd::kEffect : TieEnd::kCause}, kCorrelation, key_offset(event)};
    if (event.hot(kSequenceNumber) && meaning.kind == SpanKind::kOperator) {
      rule.ties[1] = {.list = {TieKind::kBackward, arguments.is_backward ? TieEnd::kEffect : TieEnd::kCause},
                      .hot_slot = kSequenceNumber,
                      .key_offset = key_offset(event),
                      .skips_negative = true};
    }
    return rule;
  }

  EventRule flow_rule(const Event& event) {
    const std::string_view category = strings_[event.category];
    if (is_launch_flow(category, strings_[event.name])) return {};
    const bool backward = category == "fwdbwd" || category == "forward_backward";
    return {.flow = {{backward ? TieKind::kBackward : TieKind::kFlow,
                      track_for(TrackKind::kThread, event.process, event.thread), event.category}}};
  }

  // Keeps the ties of merged ranks apart.
  uint64_t key_offset(const Event& event) const {
    constexpr int kIdBits = 48;
    if (merged_ == nullptr) return 0;
    return uint64_t{merged_->part_of(strings_[event.process], event.offset).value_or(merged_->size())} << kIdBits;
  }

  Meaning meaning_for(const Event& event, const Arguments& arguments) {
    const StringId context = event.category != StringId::kEmpty ? event.category : event.process;
    auto& known = event.category != StringId::kEmpty ? meanings_ : meanings_without_category_;
    const auto found = known.try_emplace(pair_key(context, event.name));
    Meaning& meaning = found.first->second;
    if (found.second) {
      meaning = meaning_of(strings_[event.category], strings_[event.name], strings_[event.process]);
      is_pytorch_ |= meaning.is_pytorch;
    }
    const bool says_more = arguments.names_collective || arguments.is_hardware_event;
    return says_more ? with_arguments(meaning, strings_[event.name], arguments) : meaning;
  }

  // A list by the id of the text, since a hash table of arguments that never repeat would outgrow every cache.
  const Arguments& arguments_of(const Event& event) {
    const size_t text = index_of(event.arguments);
    if (text >= first_arguments_.size()) first_arguments_.resize(strings_.size());
    uint32_t* place = &first_arguments_[text];
    if (*place != 0 && profile_.timeline.details[arguments_[*place - 1].details].category != event.category)
      place = &further_arguments_[pair_key(event.category, event.arguments)];
    if (*place == 0) {
      if (decoded_.details.arguments != event.arguments || event.arguments == StringId::kEmpty)
        decoded_ = decode_arguments(strings_[event.arguments], strings_);
      decoded_.details.category = event.category;
      decoded_.details.arguments = event.arguments;
      arguments_.emplace_back(decoded_.rest).details = builder_.add_details(decoded_.details);
      *place = arguments_.size();
    }
    return arguments_[*place - 1];
  }

  TrackId track_for(TrackKind kind, StringId process, StringId thread) {
    const std::pair key(kind, pair_key(process, thread));
    if (last_track_ && last_track_->first == key) return last_track_->second;  // Events come thread by thread.
    const auto found = tracks_.try_emplace(key);
    if (found.second) found.first->second = builder_.track(kind, process, thread);
    last_track_ = *found.first;
    return found.first->second;
  }

  // A track is a device and a stream. The arguments say which; `pid` and `tid` only usually agree with them.
  TrackId stream_for(TrackKind kind, const Event& event, const Arguments& arguments) {
    const StringId stream = arguments.stream != StringId::kEmpty ? arguments.stream : event.thread;
    const auto found = streams_.try_emplace(std::tuple(kind, pair_key(event.process, stream), arguments.device));
    if (!found.second) return found.first->second;
    device_processes_.insert(event.process);
    const int64_t device = arguments.device ? *arguments.device : device_number(event.process);
    std::string_view number = strings_[stream];
    if (number.starts_with("stream ")) number.remove_prefix(number.find(' ') + 1);
    return found.first->second =
               builder_.track(kind, strings_.intern(std::to_string(device)), strings_.intern(number), device);
  }

  // Devices that have only a name are numbered in order of appearance.
  int64_t device_number(StringId process) {
    const std::optional<int64_t> number = parse_integer(strings_[process]);
    return number ? *number : named_devices_.try_emplace(process, named_devices_.size()).first->second;
  }

  Profile& profile_;
  StringPool& strings_;
  TimelineBuilder builder_;
  MemoryBuilder memory_;
  const MergedRanks* merged_;
  HostProcesses hosts_;
  StringId first_host_process_{};
  std::set<StringId> device_processes_;
  bool is_pytorch_ = false;
  absl::flat_hash_map<uint64_t, Meaning> meanings_;
  absl::flat_hash_map<uint64_t, Meaning> meanings_without_category_;
  mutable DecodedArguments decoded_;  // The latest, which may come from a parsing thread.
  std::deque<Arguments> arguments_;
  // Places in that, from 1: by text, for the first category that has it; and by both, for the others.
  std::vector<uint32_t> first_arguments_;
  absl::flat_hash_map<uint64_t, uint32_t> further_arguments_;
  absl::flat_hash_map<std::pair<TrackKind, uint64_t>, TrackId> tracks_;
  std::optional<std::pair<std::pair<TrackKind, uint64_t>, TrackId>> last_track_;
  absl::flat_hash_map<std::tuple<TrackKind, uint64_t, std::optional<int64_t>>, TrackId> streams_;
  std::map<StringId, int64_t> named_devices_;
};

std::vector<Profile> read_each_rank(const InputFile& file, const ReadOptions& options, const MergedRanks& ranks) {
  std::vector<Profile> profiles(ranks.size());
  std::deque<PyTorchDialect> dialects;
  std::vector<chrome::TracePart> parts;
  parts.reserve(profiles.size());
  for (Profile& profile : profiles) parts.push_back(dialects.emplace_back(profile).part());
  const Json header = chrome::read_trace_parts(file, options, parts, [&](std::string_view process, int64_t offset) {
    return ranks.part_of(process, offset).value_or(0);
  });
  for (size_t part = 0; part < ranks.size(); ++part) {
    Identity identity = dialects[part].identity(header, file);
    identity.rank = ranks.rank_of(part);
    identity.worker += " " + ranks.name_of(part);
    identity.is_merged = true;
    dialects[part].finish(header, file, std::move(identity));
  }
  return profiles;
}

std::vector<Profile> read_ranks_as_one(const InputFile& file, const ReadOptions& options, const MergedRanks& ranks) {
  std::vector<Profile> profiles(1);
  PyTorchDialect dialect(profiles.front(), ranks.shares_correlations() ? &ranks : nullptr);
  const Json header = dialect.read(file, options);
  Identity identity = dialect.identity(header, file);
  identity.is_merged = true;
  dialect.finish(header, file, std::move(identity));
  profiles.front().warnings.report(ranks.can_be_split() || !ranks.shares_correlations() ? kMerged : kMergedUnlinked);
  return profiles;
}

std::vector<Profile> read_pytorch(const std::vector<InputFile>& files, const ReadOptions& options) {
  constexpr size_t kMostMergedRanks = 4096;
  const InputFile& file = files.front();
  std::optional<MergedRanks> ranks;
  {
    std::vector<Profile> profiles(1);
    PyTorchDialect dialect(profiles.front());
    const Json header = dialect.read(file, options);
    ranks = dialect.merged_ranks();
    if (!ranks || ranks->size() > kMostMergedRanks) {
      dialect.finish(header, file, dialect.identity(header, file));
      return profiles;
    }
  }
  // Only the end of a file shows that it is merged, so it is read again. If its head passed for one rank's, the run
  // has room for only one profile.
  if (options.progress != nullptr) options.progress->total += file.size();
  return ranks->can_be_split() && !identify(files) ? read_each_rank(file, options, *ranks)
                                                   : read_ranks_as_one(file, options, *ranks);
}

}  // namespace
}  // namespace pytorch

const Format kPyTorchFormat{
    .name = "pytorch", .sniff = chrome::is_chrome_trace, .read = pytorch::read_pytorch, .identify = pytorch::identify};

}  // namespace opscope
