#pragma once

#include <map>
#include <optional>
#include <string>
#include <tuple>

#include "base/weighted_mean.h"
#include "views/common/tally.h"
#include "views/common/view.h"

namespace opscope {

// kOperator tells apart all that kName does, and kLaunch all that kOperator does.
enum class KernelGrouping : uint8_t { kName, kOperator, kLaunch, kFamily };

// Device work in groups, over any number of profiles.
class KernelTotals {
 public:
  KernelTotals() = default;
  explicit KernelTotals(const Scope& scope, KernelGrouping grouping = KernelGrouping::kName);

  void merge(const KernelTotals& other);
  Table table() const;
  // Kernels on tensor cores, other compute kernels and communication kernels. No rows where that is unknown.
  Table tensor_cores_table() const;
  // The largest families, with their shares of the time. Nothing without device work.
  std::optional<Fact> families_fact() const;
  // With each operation counted once for all the devices that ran it. Null unless the source tells which those are.
  std::optional<Nanos> merged_time() const;

  void pack_members(auto& io) { io(groups_); }

 private:
  struct Key {
    std::string name;
    std::string owner;
    std::string grid;
    std::string block;
    int64_t registers = kUnknown;
    int64_t shared_memory = kUnknown;

    void set_launch(const KernelDetails& launch, const StringPool& strings);
    auto tied() const { return std::tie(name, owner, grid, block, registers, shared_memory); }
    bool operator<(const Key& other) const { return tied() < other.tied(); }
  };
  struct Sum {
    SpanKind kind = SpanKind::kCompute;
    std::map<Family, Nanos> families;
    Tally all;
    Tally on_tensor_cores;
    std::optional<double> merged;
    bool is_unit_known = false;
    WeightedMean blocks_per_sm;
    WeightedMean occupancy;
    WeightedMean compute_throughput;
    WeightedMean memory_throughput;
  };
  static Key key_of(const Profile& profile, SpanId work, KernelGrouping grouping);
  void add_measured(const Profile& profile, KernelGrouping grouping);

  std::map<Key, Sum> groups_;
};

Chart top_kernels_chart();

View kernels_view();

}  // namespace opscope
