#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "base/numbers.h"
#include "base/text.h"
#include "io/pickle.h"
#include "readers/common/repair_problems.h"
#include "readers/dumps/dumps.h"
#include "readers/dumps/history.h"
#include "readers/dumps/snapshot_stages.h"

namespace opscope {
namespace dumps {
namespace {

constexpr Problem kNoHistory{"snapshot.no_history",
                             "Recording was never started, so this is only the state when the snapshot was taken, not "
                             "the peak. Use `opscope.record_memory`, or call "
                             "torch.cuda.memory._record_memory_history() at the start."};
constexpr Problem kNoTimes{"snapshot.no_times", "The history has no times, so a time counts its entries."};

constexpr std::pair<std::string_view, Action> kActions[] = {{"alloc", Action::kAllocate},
                                                            {"free_requested", Action::kRequestFree},
                                                            {"free_completed", Action::kFree},
                                                            {"free", Action::kFree},
                                                            {"segment_alloc", Action::kReserve},
                                                            {"segment_map", Action::kReserve},
                                                            {"segment_free", Action::kRelease},
                                                            {"segment_unmap", Action::kRelease},
                                                            {"oom", Action::kRefuse}};

struct Snapshot {
  std::map<int64_t, DeviceHistory> devices;
  std::vector<RangeEnd> range_ends;
  std::vector<Stack> stacks;
  bool lacks_end_of_history = false;
};

class SnapshotDecoder {
 public:
  SnapshotDecoder(Pickle& pickle, Profile& profile)
      : pickle_(pickle), data_(pickle.data), profile_(profile), stacks_(data_, profile.strings) {
    for (const auto& [name, action] : kActions) actions_.emplace_back(data_.key(name), action);
  }

  Snapshot decode() && {
    const Datum root = pickle_.root;
    const bool is_list = PlainData::type_of(root) == PlainData::Type::kList;
    const Datum segments = is_list ? root : data_.member(root, "segments"),
                traces = data_.member(root, "device_traces");
    for (const Datum segment : data_.elements(segments)) add_segment(segment);
    int64_t device = 0;
    for (const Datum trace : data_.elements(traces)) add_trace(device++, data_.elements(trace));
    for (const Datum end : data_.elements(data_.member(root, "external_annotations"))) add_range_end(end);

    const Datum settings = data_.member(root, "allocator_settings");
    if (const std::string_view typed = data_.text(data_.member(settings, "PYTORCH_CUDA_ALLOC_CONF")); !typed.empty())
      profile_.properties.emplace_back("Allocator settings", profile_.strings[intern_line(typed, profile_.strings)]);
    for (auto& [id, history] : snapshot_.devices) {
      history.has_separate_pools = pools_[id].size() > 1;
      history.has_expandable_segments |= data_.integer(data_.member(settings, "expandable_segments")) == 1;
    }
    if (!pickle_.damage.empty()) note_damage(is_list ? root : last_member(root), segments, traces);
    snapshot_.stacks = stacks_.stacks();
    return std::move(snapshot_);
  }

 private:
  Datum last_member(Datum dict) { return data_.members(dict).empty() ? Datum::kNull : data_.members(dict).back(); }

  void note_damage(Datum last_read, Datum segments, Datum traces) {
    if (snapshot_.devices.empty()) throw FileError(profile_.file, "it is damaged: " + pickle_.damage);
    const bool lacks_state = last_read == segments || segments == Datum::kNull;
    snapshot_.lacks_end_of_history = lacks_state || last_read == traces;
    profile_.warnings.report(
        {kTruncated.code,
         fmt::format("The file is damaged: {}. {}", pickle_.damage,
                     snapshot_.lacks_end_of_history
                         ? "What came before was read, so the true peak may be higher, and blocks from before the "
                           "recording may be missing."
                         : "Its segments and its history were read.")});
  }

  // Nothing unless sums of such numbers are sure not to overflow.
  std::optional<int64_t> size_in(std::span<const Datum> members, Datum key) {
    constexpr int64_t kLargestSize = int64_t{1} << 56, kLargestTotal = int64_t{1} << 60;
    const std::optional<int64_t> size = data_.integer(PlainData::find(members, key));
    if (!size || *size < 0 || *size > kLargestSize || total_ + *size > kLargestTotal) return std::nullopt;
    total_ += *size;
    return size;
  }

  // Some devices set the highest bits, which tell no two blocks apart.
  std::optional<int64_t> address_in(std::span<const Datum> members, Datum key) const {
    const std::optional<int64_t> address = data_.integer(PlainData::find(members, key));
    return address ? std::optional(*address & ((int64_t{1} << 60) - 1)) : std::nullopt;
  }

  Nanos time_in(std::span<const Datum> members) const {
    const std::optional<int64_t> micros = data_.integer(PlainData::find(members, time_key_));
    return micros > 0 && micros < kLatestTime / 1000 ? *micros * 1000 : kUnknown;
  }

  void add_segment(Datum segment) {
    const std::span<const Datum> members = data_.members(segment);
    const auto member = [&](std::string_view name) { return PlainData::find(members, data_.key(name)); };
    const std::optional<int64_t> bytes = size_in(members, data_.key("total_size"));
    std::optional<int64_t> address = address_in(members, address_key_);
    if (!bytes || !address) return profile_.warnings.report(kBadRecord);
    const int64_t device = data_.integer(member("device")).value_or(0);
    DeviceHistory& history = snapshot_.devices[device];
    history.segments.push_back({*address, *bytes});
    history.has_expandable_segments |= data_.integer(member("is_expandable")) == 1;
    std::vector<std::optional<int64_t>> pool = {data_.integer(member("stream"))};
    for (const Datum part : data_.elements(member("segment_pool_id"))) pool.push_back(data_.integer(part));
    pools_[device].insert(std::move(pool));
    for (const Datum block : data_.elements(member("blocks"))) *address += add_block(block, *address, history);
  }

  // Returns the room that it takes. PyTorch 2.0 gives a block no address, and its stack in a list `history`.
  int64_t add_block(Datum block, int64_t next_address, DeviceHistory& history) {
    const std::span<const Datum> members = data_.members(block);
    const std::optional<int64_t> room = size_in(members, size_key_);
    const std::string_view state = data_.text(PlainData::find(members, data_.key("state")));
    if (!room || state.empty()) profile_.warnings.report(kBadRecord);
    if (!room || state.empty() || state == "inactive") return room.value_or(0);
    const std::span<const Datum> older = data_.elements(PlainData::find(members, data_.key("history")));
    const Datum frames = PlainData::find(older.empty() ? members : data_.members(older.front()), frames_key_);
    history.blocks.push_back({address_in(members, address_key_).value_or(next_address),
                              size_in(members, data_.key("requested_size")).value_or(*room), stacks_.read(frames)});
    return *room;
  }

  void add_trace(int64_t device, std::span<const Datum> trace) {
    if (trace.empty()) return;
    std::vector<HistoryEntry>& entries = snapshot_.devices[device].entries;
    entries.reserve(trace.size());
    for (const Datum entry : trace) {
      const std::span<const Datum> members = data_.members(entry);
      const Datum name = PlainData::find(members, action_key_);
      const auto known = std::ranges::find(actions_, name, &std::pair<Datum, Action>::first);
      const Action action = known != actions_.end() ? known->second : Action::kOther;
      const std::optional<int64_t> bytes = size_in(members, size_key_);
      const std::optional<int64_t> address = action == Action::kRefuse
                                                 ? size_in(members, data_.key("device_free")).value_or(kUnknown)
                                                 : address_in(members, short_address_key_);
      if (name == Datum::kNull || (action != Action::kOther && (!bytes || !address))) {
        if (pickle_.damage.empty()) profile_.warnings.report(kBadRecord);
        continue;
      }
      entries.push_back({address.value_or(0), bytes.value_or(0), time_in(members),
                         stacks_.read(PlainData::find(members, frames_key_)), action});
    }
  }

  void add_range_end(Datum end) {
    const Nanos time = time_in(data_.members(end));
    const std::string_view name = data_.text(data_.member(end, "name"));
    if (time != kUnknown && (name.starts_with("Optimizer.") || name.starts_with("ProfilerStep#")))
      snapshot_.range_ends.push_back({std::string(name), time, data_.text(data_.member(end, "stage")) == "START"});
  }

  Pickle& pickle_;
  PlainData& data_;
  Profile& profile_;
  StackReader stacks_;
  Snapshot snapshot_;
  Datum action_key_ = data_.key("action"), address_key_ = data_.key("address"), short_address_key_ = data_.key("addr"),
        size_key_ = data_.key("size"), time_key_ = data_.key("time_us"), frames_key_ = data_.key("frames");
  std::vector<std::pair<Datum, Action>> actions_;
  std::map<int64_t, std::set<std::vector<std::optional<int64_t>>>> pools_;  // By device: a stream and a pool's id.
  int64_t total_ = 0;
};

Snapshot decode_snapshot(const InputFile& file, Progress* progress, Profile& profile) {
  const std::unique_ptr<ByteSource> source = file.open_bytes(progress);
  Pickle pickle = read_pickle(*source, file);
  report_damage(source->damage(), profile.warnings);
  return SnapshotDecoder(pickle, profile).decode();
}

// Counts times from just before the first entry. Many entries share a microsecond, so each gets a nanosecond of its
// own.
void settle_times(Snapshot& snapshot, Timeline& timeline) {
  for (const auto& device : snapshot.devices) {
    const std::vector<HistoryEntry>& entries = device.second.entries;
    if (!entries.empty() && entries.front().time != kUnknown)
      timeline.clock_origin = std::min(timeline.clock_origin.value_or(kLatestTime), entries.front().time - 1);
  }
  const auto since_origin = [&](Nanos time) {
    const bool is_known = time != kUnknown && timeline.clock_origin;
    return is_known ? std::clamp(time - *timeline.clock_origin, -kLongestDuration, kLongestDuration) : 0;
  };
  timeline.extent = {0, 1};
  for (auto& device : snapshot.devices) {
    Nanos last = 0;
    for (HistoryEntry& entry : device.second.entries) entry.time = last = std::max(last + 1, since_origin(entry.time));
    timeline.extent.end = std::max(timeline.extent.end, last + 1);
  }
  if (!timeline.clock_origin) snapshot.range_ends.clear();
  // A range holds all of the microsecond in which it ends.
  for (RangeEnd& end : snapshot.range_ends) end.time = since_origin(end.time) + (end.is_start ? 0 : 999);
}

// The file does not say who wrote it. Only a number after "rank" is sure to be no step or size.
std::optional<Identity> identify_snapshot(const std::vector<InputFile>& files) {
  Identity identity{.worker = files.front().name()};
  const std::string path = lower(identity.worker);
  const size_t folder = path.rfind('/', std::max<size_t>(path.rfind('/'), 1) - 1), word = path.rfind("rank");
  if (word == path.npos || (folder != path.npos && word < folder)) return identity;
  const size_t first = path.find_first_not_of("_-=", word + 4);
  if (first != path.npos && is_digit(path[first]))
    identity.rank = parse_integer(path.substr(first, path.find_first_not_of("0123456789", first) - first));
  return identity;
}

std::vector<Profile> read_snapshot(const std::vector<InputFile>& files, const ReadOptions& options) {
  std::vector<Profile> profiles(1);
  Profile& profile = profiles.front();
  profile.format = "snapshot";
  profile.framework = "PyTorch memory snapshot";
  profile.file = files.front().name();
  profile.identity = identify_snapshot(files).value_or(Identity());
  profile.warnings.set_file(profile.file);
  profile.recording_hints = {{Facet::kStacks, "record from the start with `opscope.record_memory`"},
                             {Facet::kMemory, "take the snapshot after the model is on its device"},
                             {Facet::kTimeline, "profile the job with `opscope.profile`"}};

  Snapshot snapshot = decode_snapshot(files.front(), options.progress, profile);
  const DeviceHistory* busiest = nullptr;
  for (auto& [device, history] : snapshot.devices) {
    if (snapshot.lacks_end_of_history && !history.entries.empty()) bridge_to_final_state(history);
    if (busiest == nullptr || history.entries.size() > busiest->entries.size()) busiest = &history;
  }
  settle_times(snapshot, profile.timeline);
  for (const auto& [device, history] : snapshot.devices) {
    MemorySpace& space = profile.memory.emplace_back(replay_history(history, snapshot.stacks, profile));
    space.name = profile.strings.intern("device");
    space.device = device;
    space.lacks_times = !profile.timeline.clock_origin;
  }
  if (busiest == nullptr || busiest->entries.empty()) {
    if (profile.warnings.all().empty()) profile.warnings.report(kNoHistory);
    return profiles;
  }
  if (!profile.timeline.clock_origin) profile.warnings.report(kNoTimes);
  mark_steps_and_stages(snapshot.range_ends, busiest->entries, snapshot.stacks, profile.timeline);
  for (const Step& step : profile.timeline.steps) profile.timeline.extent = hull(profile.timeline.extent, step.window);
  return profiles;
}

bool is_snapshot(const Sample& sample) {
  const auto has = [&](std::string_view key) { return contains(sample.bytes, key); };
  return starts_like_pickle(sample.bytes) && (has("device_traces") || has("external_annotations") ||
                                              (has("total_size") && (has("segments") || has("segment_type"))));
}

}  // namespace
}  // namespace dumps

const Format kSnapshotFormat{.name = "snapshot",
                             .sniff = dumps::is_snapshot,
                             .read = dumps::read_snapshot,
                             .identify = dumps::identify_snapshot};

}  // namespace opscope
