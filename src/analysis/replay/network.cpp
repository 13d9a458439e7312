#include "analysis/replay/network.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/error.h"
#include "base/median.h"
#include "catalog/collectives.h"

namespace opscope {
namespace {

const CallKind& kind_of(const JointGraph& joint, const JointGraph::Call& call) {
  const RankCalls& own = joint.calls[call.part.profile];
  return own.kind_of(own.calls[call.part.call]);
}

// As JointGraph::collective_calls.
std::vector<Nanos> transfer_times(const JointGraph& joint) {
  std::map<const CallKind*, Nanos> shortest;
  for (const JointGraph::Call& call : joint.collective_calls) {
    Nanos& least = shortest.try_emplace(&kind_of(joint, call), kLatestTime).first->second;
    least = std::min(least, joint.graph->lag(call.end));
  }
  std::vector<Nanos> times;
  times.reserve(joint.collective_calls.size());
  for (const JointGraph::Call& call : joint.collective_calls) {
    const CallKind& kind = kind_of(joint, call);
    // Calls of unknown size need not be alike.
    times.push_back(call.transfer.value_or(kind.bytes ? shortest[&kind] : joint.graph->lag(call.end)));
  }
  return times;
}

double ring_hops(std::string_view operation, double members) {
  return (operation == "allreduce" ? 2 : 1) * (members - 1);
}

struct FitPoint {
  double hops = 0;
  double bytes = 0;  // Over a link.
  double time = 0;
  double calls = 0;
};

// Least squares of the relative errors, so that small collectives set the latency and large ones the bandwidth.
void fit_points(const std::vector<FitPoint>& points, NetworkModel& model) {
  double hh = 0, hb = 0, bb = 0, ht = 0, bt = 0;
  for (const FitPoint& point : points) {
    const double hops = point.hops / point.time, bytes = point.bytes / point.time;
    hh += hops * hops;
    hb += hops * bytes;
    bb += bytes * bytes;
    ht += hops;
    bt += bytes;
  }
  const double determinant = hh * bb - hb * hb;
  const bool tells_both = determinant > 1e-3 * hh * bb;
  model.hop_latency = tells_both ? (ht * bb - bt * hb) / determinant : 0;
  model.nanos_per_byte = tells_both ? (bt * hh - ht * hb) / determinant : bb > 0 ? bt / bb : 0;
  if (model.hop_latency < 0) std::tie(model.hop_latency, model.nanos_per_byte) = std::pair(0.0, bt / bb);
  if (model.nanos_per_byte <= 0) std::tie(model.hop_latency, model.nanos_per_byte) = std::pair(ht / hh, 0.0);
  model.sizes = tells_both ? std::ssize(points) : 1;

  double error = 0, total = 0;
  for (const FitPoint& point : points) {
    error += point.calls * std::abs(point.hops * model.hop_latency + point.bytes * model.nanos_per_byte - point.time);
    total += point.calls * point.time;
  }
  model.misfit = error / total;
}

}  // namespace

double NetworkModel::time(const CallKind& kind, double of_members, bool as_tree) const {
  const double hops = as_tree && of_members > members
                          ? ring_hops(kind.operation, members) * std::log2(of_members) / std::log2(members)
                          : ring_hops(kind.operation, of_members);
  return hops * hop_latency + kind.bytes.value_or(0) * bus_factor(kind.operation, of_members) * nanos_per_byte;
}

NetworkModel fit_network(const JointGraph& joint) {
  const std::vector<Nanos> times = transfer_times(joint);
  std::map<std::pair<std::string_view, int64_t>, std::vector<Nanos>> by_size;
  NetworkModel model;
  for (const RankCalls& rank : joint.calls) model.members = std::max(model.members, rank.world_size.value_or(0));
  for (const JointGraph::Call& call : joint.collective_calls) model.members = std::max(model.members, call.members);
  for (size_t index = 0; index < times.size(); ++index) {
    const JointGraph::Call& call = joint.collective_calls[index];
    const CallKind& kind = kind_of(joint, call);
    if (kind.is_point_to_point() || (call.members > 1 && call.members != model.members)) {
      throw Error(fmt::format("--ranks is for data-parallel jobs, and this one has {}",
                              kind.is_point_to_point()
                                  ? "sends and receives, as in a pipeline"
                                  : fmt::format("groups of {} among its {} ranks", call.members, model.members)));
    }
    if (kind.bytes && times[index] > 0) by_size[{kind.operation, *kind.bytes}].push_back(times[index]);
  }
  if (model.members < 2 || by_size.empty()) {
    throw Error(
        "--ranks needs the collectives of a job of two ranks or more, with their sizes; in PyTorch, record with "
        "record_shapes=True");
  }
  std::vector<FitPoint> points;
  points.reserve(by_size.size());
  for (const auto& [size, alike] : by_size) {
    points.push_back({ring_hops(size.first, model.members), size.second * bus_factor(size.first, model.members),
                      static_cast<double>(lower_median(alike)), static_cast<double>(alike.size())});
  }
  fit_points(points, model);
  return model;
}

int64_t scale_transfers(const JointGraph& joint, const std::function<double(const CallKind&)>& fraction, Lags& lags) {
  const std::vector<Nanos> times = transfer_times(joint);
  int64_t assumed = 0;
  for (size_t index = 0; index < times.size(); ++index) {
    const JointGraph::Call& call = joint.collective_calls[index];
    const double left = fraction(kind_of(joint, call));
    const Nanos whole = joint.graph->lag(call.end);
    // The schedule itself scales only the transfer of a collective whose members it has.
    lags.nodes[call.end] *=
        static_cast<float>(call.transfer || whole <= 0 ? left : 1 - (1 - left) * times[index] / whole);
    assumed += call.transfer ? 0 : 1;
  }
  return assumed;
}

}  // namespace opscope
