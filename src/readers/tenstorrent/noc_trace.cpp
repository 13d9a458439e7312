#include "readers/tenstorrent/noc_trace.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/text.h"
#include "catalog/tensix.h"

namespace opscope::ttnn {
namespace {

constexpr Problem kAssumedGrid{"tenstorrent.assumed_grid",
                               "The trace does not name its chip, so routes are those of a Wormhole. Open it together "
                               "with profile_log_device.csv."};
constexpr Problem kStrayTransfer{"tenstorrent.bad_transfer",
                                 "Reads or writes without a size or a core on the chip were left out of the traffic."};

std::string grid_of_trace(const Json& events, std::string_view recorded, WarningLog& warnings) {
  if (const TensixChip* chip = tensix_chip(recorded); chip != nullptr && !chip->grid.empty())
    return std::string(recorded);
  const int64_t columns = std::ssize(tensix_chip("wormhole")->grid.front());
  for (const Json& event : events.items) {
    if (std::max(event["sx"].integer(), event["dx"].integer()) >= columns) return "blackhole";
  }
  warnings.report(kAssumedGrid);
  return "wormhole";
}

class TransferReader {
 public:
  TransferReader(TrafficTimeline& timeline, int32_t device, Profile& profile)
      : timeline_(timeline), device_(device), profile_(profile) {}

  void add(const Json& event, int64_t cycles) {
    const std::string& type = event["type"].text;
    const bool reads = type.starts_with("READ");
    const std::string name =
        fmt::format("Core ({},{}) {} transfers", event["sx"].text, event["sy"].text, event["proc"].text);
    Direction& direction = directions_[{name, reads}];
    if (type.ends_with("BARRIER_END") || contains(type, "FLUSH") || contains(type, "BARRIER_WITH_TRID")) {
      for (const size_t index : std::exchange(direction.pending, {})) {
        Interval& time = timeline_.transfers[index].cycles;
        time.end = std::max(time.start, cycles);
      }
    } else if (type.ends_with("SET_STATE")) {
      direction.state = &event;
    } else if ((reads || contains(type, "WRITE")) && !contains(type, "BARRIER") && !type.ends_with("SET_TRID")) {
      // A call "with state" goes where the last call that set the state pointed.
      const Json& target = contains(type, "WITH_STATE") && direction.state != nullptr ? *direction.state : event;
      if (!add_transfer(event, target, reads, cycles)) return profile_.warnings.report(kStrayTransfer);
      direction.pending.push_back(issuers.size());
      issuers.push_back(profile_.strings.intern(name));
    }
  }

  std::vector<StringId> issuers;  // The processor behind each transfer.

 private:
  // The reads, or the writes, of one processor.
  struct Direction {
    std::vector<size_t> pending;
    const Json* state = nullptr;
  };

  std::optional<CorePlace> core_at(const Json& x, const Json& y) const {
    const int64_t column = x.integer().value_or(-1), row = y.integer().value_or(-1);
    if (column < 0 || column >= timeline_.columns || row < 0 || row >= timeline_.rows) return std::nullopt;
    return CorePlace{device_, static_cast<int32_t>(row), static_cast<int32_t>(column)};
  }

  std::vector<CorePlace> targets_of(const Json& event) const {
    const auto first = core_at(event["mcast_start_x"], event["mcast_start_y"]),
               last = core_at(event["mcast_end_x"], event["mcast_end_y"]), one = core_at(event["dx"], event["dy"]);
    if (!first || !last) return one ? std::vector{*one} : std::vector<CorePlace>();
    std::vector<CorePlace> cores;
    for (int32_t row = std::min(first->row, last->row); row <= std::max(first->row, last->row); ++row) {
      for (int32_t x = std::min(first->column, last->column); x <= std::max(first->column, last->column); ++x)
        cores.push_back({device_, row, x});
    }
    return cores;
  }

  // Both networks wrap around. NOC0 goes east and then south; NOC1 north and then west. A multicast uses each link
  // once.
  std::vector<NetworkLink> route_of(const NetworkTransfer& transfer, bool is_second) {
    std::vector<NetworkLink> route;
    std::set<NetworkLink> used;
    const auto pass = [&](CorePlace core, std::string_view way) {
      const NetworkLink link{core, profile_.strings.intern(fmt::format("NOC{:d}_{}", is_second, way))};
      if (used.insert(link).second) route.push_back(link);
    };
    pass(transfer.source, "IN");
    for (const CorePlace to : transfer.destinations) {
      for (CorePlace at = transfer.source; at != to;) {
        const bool changes_row = is_second ? at.row != to.row : at.column == to.column;
        pass(at, changes_row ? (is_second ? "NORTH" : "SOUTH") : (is_second ? "WEST" : "EAST"));
        int32_t& place = changes_row ? at.row : at.column;
        const int32_t size = changes_row ? timeline_.rows : timeline_.columns;
        place = (place + (is_second ? size - 1 : 1)) % size;
      }
      pass(to, "OUT");
    }
    return route;
  }

  bool add_transfer(const Json& event, const Json& target, bool reads, int64_t cycles) {
    const std::optional<CorePlace> own = core_at(event["sx"], event["sy"]);
    const std::vector<CorePlace> others = targets_of(target);
    const int64_t bytes = (target["num_bytes"].integer() > 0 ? target : event)["num_bytes"].integer().value_or(0);
    if (!own || others.empty() || bytes <= 0 || bytes > INT32_MAX) return false;
    const bool is_second = event["noc"].text.ends_with('1');
    NetworkTransfer transfer{.id = std::ssize(timeline_.transfers),
                             .source = reads ? others.front() : *own,
                             .destinations = reads ? std::vector{*own} : others,
                             .bytes = bytes,
                             .cycles = {cycles, cycles},
                             .kind = profile_.strings.intern(event["type"].text),
                             .network = profile_.strings.intern(is_second ? "NOC1" : "NOC0"),
                             .crosses_chips = !event["fabric_send"].is_null()};
    // The way to another chip takes the cluster's routing tables, which the trace lacks.
    if (!transfer.crosses_chips) transfer.route = route_of(transfer, is_second);
    timeline_.transfers.push_back(std::move(transfer));
    return true;
  }

  TrafficTimeline& timeline_;
  int32_t device_;
  Profile& profile_;
  std::map<std::pair<std::string, bool>, Direction> directions_;
};

}  // namespace

// Only some events say which device they are of, and a file is of one.
int64_t device_of_noc_trace(const Json& events) {
  const auto telling =
      std::ranges::find_if(events.items, [](const Json& event) { return !event["src_device_id"].is_null(); });
  return telling == events.items.end() ? 0 : (*telling)["src_device_id"].integer().value_or(0);
}

TrafficTimeline read_noc_transfers(const Json& events, std::string_view architecture, const DeviceClocks& clocks,
                                   Profile& profile, TimelineBuilder& builder) {
  const auto device = static_cast<int32_t>(device_of_noc_trace(events));
  TrafficTimeline timeline{.architecture = grid_of_trace(events, architecture, profile.warnings),
                           .chips = {{device, {0, 0}}}};
  const TensixChip& chip = *tensix_chip(timeline.architecture);
  timeline.rows = static_cast<int32_t>(chip.grid.size());
  timeline.columns = static_cast<int32_t>(chip.grid.front().size());
  TransferReader reader(timeline, device, profile);
  int64_t origin = INT64_MAX;
  for (const Json& event : events.items) {
    const int64_t cycles = event["timestamp"].integer().value_or(-1);
    if (cycles < 0 || cycles >= kLatestTime / 64) continue;
    origin = std::min(origin, cycles);
    if (event["run_host_id"].integer() > 0) timeline.call = event["run_host_id"].integer();
    reader.add(event, cycles);
  }
  const StringId process = profile.strings.intern(fmt::format("Device {}", device));
  std::map<int64_t, DetailsId> sizes;
  for (NetworkTransfer& one : timeline.transfers) {
    DetailsId& details = sizes[one.bytes];
    if (details == kNoDetails) details = builder.add_details({.bytes = one.bytes});
    const Nanos start = clocks.time(device, one.cycles.start);
    builder.add_span({builder.track(TrackKind::kAsync, process, reader.issuers[one.id]), one.kind, SpanKind::kOther,
                      start, clocks.time(device, one.cycles.end) - start, details});
    one.cycles = {one.cycles.start - origin, one.cycles.end - origin};
  }
  return timeline;
}

}  // namespace opscope::ttnn
