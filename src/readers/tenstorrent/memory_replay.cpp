#include "readers/tenstorrent/memory_replay.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "base/text.h"
#include "model/core_load.h"
#include "model/graph.h"

namespace opscope::ttnn {
namespace {

// As the runtime prints it: a function that is neither a Python operation nor a C++ helper runs a program.
bool names_a_kernel(std::string_view name) {
  return !name.empty() && !contains(name, "::") && !contains(name, "ttnn.") && !contains(name, "(torch)");
}

std::string_view layout_name(int64_t layout) {
  static constexpr std::array<std::string_view, 5> kNames = {"INTERLEAVED", "SINGLE_BANK", "HEIGHT_SHARDED",
                                                             "WIDTH_SHARDED", "BLOCK_SHARDED"};
  return layout >= 0 && layout < std::ssize(kNames) ? kNames[layout] : "";
}

std::string describe_tensors(const CapturedGraph& graph, const std::vector<size_t>& places) {
  std::vector<std::string> parts;
  for (const size_t place : places) {
    const CapturedTensor& tensor = graph.tensors[place];
    const std::optional<std::vector<int64_t>> shape = parse_shape(tensor.shape);
    parts.push_back(
        fmt::format("{} {}", tensor.id == kUnknown ? "?" : std::to_string(tensor.id), shape ? shape_text(*shape) : ""));
  }
  return join(parts, "; ");
}

class MemoryReplay {
 public:
  explicit MemoryReplay(RankRecords& records)
      : records_(records),
        map_(records.map),
        strings_(records.profile.strings),
        expiring_(map_.operations.size() + 1) {}

  void run() {
    auto next = records_.runs.begin();
    for (current_ = 0; current_ < map_.operations.size(); ++current_) {
      const auto first = next;
      while (next != records_.runs.end() && next->first == current_) ++next;
      replay_operation({first, next});
      records_.graphs[current_] = {};
    }
    finish_regions();
  }

 private:
  void replay_operation(std::span<const SnapshotRun> starting) {
    MappedOperation& operation = map_.operations[current_];
    const CapturedGraph& graph = records_.graphs[current_];
    operation.begin = ++now_;
    touched_.clear();
    for (const SnapshotRun& run : starting) {
      latest_runs_[run.place] = &run;
      touched_.push_back(run.place);
      const auto allocates_it = [&](const CapturedEvent& event) {
        return event.kind == CapturedKind::kAllocate && place_of(event) == run.place;
      };
      if (std::ranges::none_of(graph.events, allocates_it) && !overlaps(run.place, run.bytes))
        open_buffer(run.place, run.bytes);
    }
    if (!operation.only_frees) use_tensors(operation.inputs);
    for (const CapturedEvent& event : graph.events) {
      ++now_;
      operation.events.push_back(replay_event(graph, event));
    }
    operation.end = ++now_;
    free_scratch(kUnknown);
    // An operation that failed may have left no snapshot, which then says nothing.
    const bool has_snapshot = records_.has_snapshots && !(operation.error && starting.empty());
    settle(has_snapshot);
    use_tensors(operation.outputs);
  }

  void settle(bool has_snapshot) {
    std::vector<BufferPlace>& due = expiring_[current_];
    touched_.insert(touched_.end(), due.begin(), due.end());
    if (!has_snapshot) {
      if (records_.has_snapshots)
        expiring_[current_ + 1].insert(expiring_[current_ + 1].end(), touched_.begin(), touched_.end());
      return;
    }
    for (const BufferPlace& place : touched_) {
      if (run_at(place) == nullptr) close_buffer(place);
    }
    // Opening a buffer adds those that it overlaps, which a sound snapshot does not hold.
    for (const BufferPlace& place : std::exchange(touched_, {})) {
      const SnapshotRun* run = run_at(place);
      if (run == nullptr) continue;
      const auto alive = alive_.find(place);
      const bool is_it =
          alive != alive_.end() && (is_new(alive->second) || map_.blocks[alive->second].bytes == run->bytes);
      const BlockId id = is_it ? alive->second : open_buffer(place, run->bytes);
      if (is_new(id)) describe_from_snapshot(id, *run);
      expiring_[run->last + 1].push_back(place);
    }
    due = {};
  }

  bool is_new(BlockId id) const { return map_.blocks[id].from >= map_.operations[current_].begin; }

  void describe_from_snapshot(BlockId id, const SnapshotRun& run) {
    MemoryBlock& block = map_.blocks[id];
    block.bytes = run.bytes;
    if (run.layout != kUnknown) block.layout = strings_.intern(layout_name(run.layout));
    // An interleaved buffer reserves its addresses on every core, whichever of them hold its pages.
    if (strings_[block.layout] == "INTERLEAVED") return spread_over(block, {});
    if (!run.cores.empty()) spread_over(block, run.cores);
  }

  void use_tensors(const std::vector<MappedTensorId>& ids) {
    for (const MappedTensorId id : ids) {
      MappedTensor& tensor = map_.tensors[id];
      const auto alive =
          alive_.find({device_of(tensor.device.value_or(kUnknown)),
                       space_type(strings_[tensor.space]).value_or(kUnknown), tensor.address.value_or(kUnknown)});
      if (alive == alive_.end()) continue;
      if (tensor.block == kNoIndex) tensor.block = alive->second;
      // A tensor of a mesh has the same address on each device.
      for (const auto& device : records_.devices) {
        const auto twin = alive_.find({device.first, alive->first.type, alive->first.address});
        if (twin != alive_.end() && map_.blocks[twin->second].bytes == map_.blocks[alive->second].bytes)
          hold_tensor(map_.blocks[twin->second], id);
      }
    }
  }

  void hold_tensor(MemoryBlock& block, MappedTensorId id) {
    block.last_use = current_;
    if (block.tensor != kNoIndex) return;
    block.tensor = id;
    if (map_.tensors[id].placement != StringId::kEmpty) block.layout = map_.tensors[id].placement;
    if (strings_[block.layout] == "INTERLEAVED") spread_over(block, {});
    if (block.cores_are_assumed && !records_.tensor_cores[id].empty()) spread_over(block, records_.tensor_cores[id]);
  }

  OperationEvent replay_event(const CapturedGraph& graph, const CapturedEvent& event) {
    switch (event.kind) {
      case CapturedKind::kCall:
      case CapturedKind::kReturn:
        return {.kind = event.kind == CapturedKind::kCall ? EventKind::kCall : EventKind::kReturn,
                .is_kernel = event.kind == CapturedKind::kCall && names_a_kernel(event.text),
                .name = strings_.intern(event.text),
                .tensors = strings_.intern(describe_tensors(graph, event.tensors)),
                .arguments = strings_.intern(event.arguments),
                .duration = event.duration};
      case CapturedKind::kAllocate:
        return {.kind = EventKind::kAllocate, .block = allocate(graph, event)};
      case CapturedKind::kFree:
        touched_.push_back(place_of(event));
        return {.kind = EventKind::kFree, .block = close_buffer(touched_.back())};
      case CapturedKind::kFreeScratch:
        free_scratch(event.device);
        return {.kind = EventKind::kFreeScratch};
      default:
        scratch_.push_back(open_block(place_of(event), event.bytes));
        map_.blocks.back().role = event.kind == CapturedKind::kView ? BlockRole::kView : BlockRole::kScratch;
        if (const std::vector<CoreRectangle> cores = parse_cores(event.text); !cores.empty())
          spread_over(map_.blocks.back(), cores);
        return {.kind = EventKind::kAllocate, .block = scratch_.back()};
    }
  }

  BlockId allocate(const CapturedGraph& graph, const CapturedEvent& event) {
    constexpr int64_t kDramBanks = 12;
    const BufferPlace place = place_of(event);
    const RankRecords::ChipMemory& chip = records_.devices[place.device];
    const int64_t banks = event.cores > 0                               ? event.cores
                          : place.type == kL1 || place.type == kL1Small ? chip.l1_banks
                                                                        : kDramBanks;
    const int64_t page = std::max<int64_t>(event.page_bytes, 1), pages = event.bytes / page;
    const BlockId id = open_buffer(
        place, event.bank_bytes >= 0 ? event.bank_bytes : (pages / banks + (pages % banks != 0 ? 1 : 0)) * page);
    touched_.push_back(place);
    MemoryBlock& block = map_.blocks[id];
    block.layout = strings_.intern(event.text);
    block.cores_are_assumed = event.text != "INTERLEAVED";
    for (const size_t tensor : event.tensors) {
      const MemoryConfig config = parse_memory_config(graph.tensors[tensor].memory_config);
      if (block.cores_are_assumed && !config.cores.empty()) spread_over(block, config.cores);
    }
    return id;
  }

  // A mesh records its events once, under an id of its own.
  int64_t device_of(int64_t recorded) const {
    if (records_.devices.empty()) return std::max<int64_t>(recorded, 0);
    return records_.devices.contains(recorded) ? recorded : records_.devices.begin()->first;
  }

  BufferPlace place_of(const CapturedEvent& event) const {
    const BufferPlace place{device_of(event.device), std::max<int64_t>(event.type, 0), event.address};
    const BufferPlace set_aside{place.device, place.type == kL1 ? kL1Small : kTrace, place.address};
    const bool is_buffer = event.kind == CapturedKind::kAllocate || event.kind == CapturedKind::kFree;
    return is_buffer && !event.type_is_exact && (alive_.contains(set_aside) || run_at(set_aside) != nullptr) ? set_aside
                                                                                                             : place;
  }

  const SnapshotRun* run_at(const BufferPlace& place) const {
    const auto run = latest_runs_.find(place);
    return run != latest_runs_.end() && run->second->last >= current_ ? run->second : nullptr;
  }

  std::optional<BufferPlace> overlaps(const BufferPlace& place, int64_t bytes) const {
    auto before = alive_.lower_bound({place.device, place.type, place.address + std::max<int64_t>(bytes, 1)});
    if (before == alive_.begin()) return std::nullopt;
    const BufferPlace& other = (--before)->first;
    const bool shares = other.device == place.device && other.type == place.type &&
                        other.address + std::max<int64_t>(map_.blocks[before->second].bytes, 1) > place.address;
    return shares ? std::optional(other) : std::nullopt;
  }

  BlockId open_block(const BufferPlace& place, int64_t bytes) {
    constexpr int64_t kLargestBlock = int64_t{1} << 44;
    const uint32_t region = region_of(place.device, place.type);
    map_.blocks.push_back({.address = place.address >= 0 ? place.address : kUnknown,
                           .bytes = std::min(bytes, kLargestBlock),
                           .region = region,
                           .from = now_,
                           .cores_are_assumed = map_.regions[region].on_cores});
    return map_.blocks.size() - 1;
  }

  // What lay at those addresses has been freed, even if no event said so.
  BlockId open_buffer(const BufferPlace& place, int64_t bytes) {
    while (const std::optional<BufferPlace> old = place.address >= 0 ? overlaps(place, bytes) : std::nullopt) {
      close_buffer(*old);
      touched_.push_back(*old);
    }
    return alive_[place] = open_block(place, bytes);
  }

  BlockId close_buffer(const BufferPlace& place) {
    const auto alive = alive_.extract(place);
    if (alive.empty()) return kNoIndex;
    MemoryBlock& block = map_.blocks[alive.mapped()];
    block.until = now_;
    if (is_new(alive.mapped())) block.role = BlockRole::kIntermediate;
    return alive.mapped();
  }

  void free_scratch(int64_t device) {
    std::erase_if(scratch_, [&](BlockId id) {
      MemoryBlock& block = map_.blocks[id];
      if (device != kUnknown && map_.regions[block.region].device != device_of(device)) return false;
      block.until = now_;
      return true;
    });
  }

  void spread_over(MemoryBlock& block, const std::vector<CoreRectangle>& cores) {
    MemoryRegion& region = map_.regions[block.region];
    block.cores_are_assumed = false;
    if (!region.on_cores) return;
    std::set<GridCore> shares;
    for (const CoreRectangle& box : cores) {
      region.columns = std::max(region.columns, box.x1 + 1);
      region.rows = std::max(region.rows, box.y1 + 1);
      for (uint32_t y = box.y0; y <= box.y1; ++y) {
        for (uint32_t x = box.x0; x <= box.x1; ++x) shares.insert({x, y});
      }
    }
    const auto known = spreads_.try_emplace({shares.begin(), shares.end()}, map_.spreads.size());
    if (known.second) map_.spreads.push_back(known.first->first);
    block.spread = known.first->second;
  }

  uint32_t region_of(int64_t device, int64_t type) {
    if (const auto known = regions_.find({device, type}); known != regions_.end()) return known->second;
    const RankRecords::ChipMemory chip = records_.devices[device];
    MemoryRegion region{
        .name = strings_.intern(space_name(type)), .device = device, .on_cores = type == kL1 || type == kL1Small};
    if (type == kL1Small) region.part_of = region_of(device, kL1);
    if (region.on_cores) {
      region.columns = chip.columns;
      region.rows = chip.rows;
      region.bank_bytes = chip.l1_bytes;
    }
    if (type == kL1 && chip.l1_bytes) {
      region.addresses = {chip.first_l1_address.value_or(0), *chip.l1_bytes};
      region.capacity = region.addresses->length();
    }
    map_.regions.push_back(std::move(region));
    return regions_[{device, type}] = map_.regions.size() - 1;
  }

  void finish_regions() {
    for (const MemoryBlock& block : map_.blocks) {
      MemoryRegion& region = map_.regions[block.region];
      if (region.part_of == kNoIndex) continue;
      MemoryRegion& whole = map_.regions[region.part_of];
      region.columns = whole.columns = std::max(region.columns, whole.columns);
      region.rows = whole.rows = std::max(region.rows, whole.rows);
      if (whole.addresses && block.address > whole.addresses->start)
        whole.addresses->end = std::min(whole.addresses->end, block.address);
    }
    for (uint32_t region = 0; region < map_.regions.size(); ++region)
      map_.regions[region].loads = sweep_loads(map_, region);
  }

  RankRecords& records_;
  MemoryMap& map_;
  StringPool& strings_;
  OperationId current_ = 0;
  Moment now_ = 0;
  std::map<BufferPlace, BlockId> alive_;
  std::vector<BlockId> scratch_;
  std::map<BufferPlace, const SnapshotRun*> latest_runs_;
  std::vector<BufferPlace> touched_;                // To check against the snapshot of the current operation.
  std::vector<std::vector<BufferPlace>> expiring_;  // By the operation whose snapshot is the first without them.
  std::map<std::pair<int64_t, int64_t>, uint32_t> regions_;
  std::map<Spread, uint32_t> spreads_ = {{{}, 0}};
};

}  // namespace

void replay_memory(RankRecords& records) { MemoryReplay(records).run(); }

}  // namespace opscope::ttnn
