#include "readers/tenstorrent/npe.h"

#include <fmt/core.h>
#include <simdjson.h>

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/numbers.h"
#include "io/whole_text.h"
#include "readers/tenstorrent/files.h"

namespace opscope::ttnn {
namespace {

using Element = simdjson::dom::element;
using Member = simdjson::simdjson_result<Element>;

// Each of these gives nothing, or nothing to go through, for what is absent or of another type.
std::optional<double> real_of(Member value) {
  double number = 0;
  return value.get(number) == simdjson::SUCCESS ? std::optional(number) : std::nullopt;
}

int64_t whole_of(Member value) { return std::llround(std::clamp(real_of(value).value_or(0), -1e18, 1e18)); }

int32_t coordinate_of(Member value) { return static_cast<int32_t>(std::clamp<int64_t>(whole_of(value), 0, 4095)); }

std::string_view word_of(Member value) {
  std::string_view text;
  return value.get(text) == simdjson::SUCCESS ? text : "";
}

template <typename Take>
void for_each_item(Member list, Take take) {
  simdjson::dom::array items;
  if (list.get(items) != simdjson::SUCCESS) return;
  for (Element item : items) take(Member(Element(item)));
}

CorePlace core_of(Member place) {
  return {coordinate_of(place.at(0)), coordinate_of(place.at(1)), coordinate_of(place.at(2))};
}

NetworkLink link_of(Member link, StringPool& strings) { return {core_of(link), strings.intern(word_of(link.at(3)))}; }

Interval cycles_of(Member item) { return {whole_of(item["start_cycle"]), whole_of(item["end_cycle"])}; }

NetworkTransfer transfer_of(Member item, StringPool& strings) {
  NetworkTransfer transfer{.id = whole_of(item["id"]),
                           .source = core_of(item["src"]),
                           .bytes = whole_of(item["total_bytes"]),
                           .cycles = cycles_of(item),
                           .kind = strings.intern(word_of(item["noc_event_type"])),
                           .network = strings.intern(word_of(item["route"].at(0)["noc_type"])),
                           .zone = strings.intern(word_of(item["zones"]))};
  bool is_fabric = false;
  transfer.crosses_chips = item["fabric_event_type"].get(is_fabric) == simdjson::SUCCESS && is_fabric;
  for_each_item(item["dst"], [&](Member core) {
    transfer.destinations.push_back(core_of(core));
    transfer.crosses_chips |= transfer.destinations.back().device != transfer.source.device;
  });
  for_each_item(item["route"], [&](Member leg) {
    for_each_item(leg["links"], [&](Member link) { transfer.route.push_back(link_of(link, strings)); });
  });
  return transfer;
}

TrafficStep traffic_step_of(Member item, StringPool& strings) {
  TrafficStep step{.cycles = cycles_of(item),
                   .mean_demand = real_of(item["avg_link_demand"]),
                   .mean_use = real_of(item["avg_link_util"])};
  for_each_item(item["active_transfers"], [&](Member id) { step.transfers.push_back(whole_of(id)); });
  for_each_item(item["link_demand"], [&](Member link) {
    step.demands.push_back({link_of(link, strings), real_of(link.at(4)).value_or(0)});
  });
  return step;
}

}  // namespace

TrafficTimeline read_npe_timeline(const InputFile& file, Progress* progress, StringPool& strings) {
  simdjson::dom::parser parser;
  const std::string text = read_whole_text(file, progress);
  const Member root = parser.parse(text);
  if (root.error() != simdjson::SUCCESS) throw FileError(file.name(), "it is not valid JSON; it may be cut off");
  const Member info = root["common_info"];
  if (const std::string_view version = word_of(info["version"]); !version.starts_with("1.")) {
    throw FileError(file.name(),
                    fmt::format("it is an NPE timeline of version '{}', and only version 1 is read", version));
  }
  TrafficTimeline timeline{.name = std::string(file.base_name()),
                           .architecture = architecture_named(word_of(info["arch"])),
                           .rows = coordinate_of(info["num_rows"]),
                           .columns = coordinate_of(info["num_cols"]),
                           .mean_demand = real_of(info["link_demand"]),
                           .mean_use = real_of(info["link_util"]),
                           .dram_use = real_of(info["dram_bw_util"])};
  simdjson::dom::object chips;
  if (root["chips"].get(chips) == simdjson::SUCCESS) {
    for (const auto chip : chips) {
      timeline.chips[static_cast<int32_t>(parse_integer(chip.key).value_or(0))] = {whole_of(chip.value.at(0)),
                                                                                   whole_of(chip.value.at(1))};
    }
  }
  for_each_item(root["noc_transfers"], [&](Member item) { timeline.transfers.push_back(transfer_of(item, strings)); });
  for_each_item(root["timestep_data"], [&](Member item) { timeline.steps.push_back(traffic_step_of(item, strings)); });
  std::ranges::stable_sort(timeline.steps, {}, [](const TrafficStep& step) { return step.cycles.start; });
  return timeline;
}

void read_npe_manifest(const InputFile& file, Traffic& traffic) {
  const Json manifest = read_json_file(file);
  for (const Json& entry : manifest.items) {
    const InputFile named(entry["file"].text, 0);
    for (TrafficTimeline& timeline : traffic.timelines) {
      if (timeline.name == named.base_name()) timeline.call = entry["global_call_count"].integer();
    }
  }
}

}  // namespace opscope::ttnn
