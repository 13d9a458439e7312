#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/intervals.h"
#include "base/string_pool.h"

namespace opscope {

// A core's place on the network of its chip.
struct CorePlace {
  int32_t device = 0;
  int32_t row = 0;
  int32_t column = 0;

  auto operator<=>(const CorePlace&) const = default;
};

// One way out of, or into, a core.
struct NetworkLink {
  CorePlace core;
  StringId name{};  // "NOC0_EAST"

  auto operator<=>(const NetworkLink&) const = default;
};

// Times here are cycles.
struct NetworkTransfer {
  int64_t id = 0;
  CorePlace source;
  std::vector<CorePlace> destinations;
  int64_t bytes = 0;
  Interval cycles;
  StringId kind{};     // "READ"
  StringId network{};  // "NOC0"
  StringId zone{};     // The part of the kernel that sent it.
  bool crosses_chips = false;
  std::vector<NetworkLink> route;
};

struct LinkDemand {
  NetworkLink link;
  double percent = 0;  // Of its bandwidth. Above 100, transfers wait for each other.
};

struct TrafficStep {
  Interval cycles;
  std::vector<int64_t> transfers;  // The ids of those under way.
  std::vector<LinkDemand> demands;
  std::optional<double> mean_demand;  // Over all links, idle ones too.
  std::optional<double> mean_use;
};

// The traffic of one operation.
struct TrafficTimeline {
  std::string name;
  std::optional<int64_t> call;  // As in OperatorCall::call.
  std::string architecture;
  int32_t rows = 0;  // Of each chip.
  int32_t columns = 0;
  std::map<int32_t, std::pair<int64_t, int64_t>> chips;  // Where each is drawn, as x and y.
  std::optional<double> mean_demand;
  std::optional<double> mean_use;
  std::optional<double> dram_use;
  std::vector<NetworkTransfer> transfers;
  std::vector<TrafficStep> steps;  // By time.
};

// What went over the networks on the chips, as a simulator worked it out.
struct Traffic {
  std::vector<TrafficTimeline> timelines;
};

}  // namespace opscope
