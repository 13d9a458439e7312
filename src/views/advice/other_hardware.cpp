#include "views/advice/other_hardware.h"

#include <fmt/core.h>

#include "analysis/cost/other_device.h"
#include "analysis/replay/network.h"
#include "base/error.h"

namespace opscope {
namespace {

constexpr int64_t kRanksOfAHost = 8;
constexpr double kSlowerBetweenHosts = 4, kUsualHopLatency = 2000;

double ranks_fraction(const NetworkModel& fitted, const CallKind& kind, int64_t ranks, Estimate estimate) {
  NetworkModel before = fitted;
  // One size does not show latency, so the slow end gives it a usual value, within half of the transfer.
  if (estimate == kSlowest && fitted.sizes == 1 && fitted.nanos_per_byte > 0) {
    const double whole = fitted.time(kind, fitted.members),
                 hops = NetworkModel{.hop_latency = 1}.time(kind, fitted.members);
    before.hop_latency = std::min(kUsualHopLatency, whole / 2 / hops);
    before.nanos_per_byte *= whole > 0 ? 1 - before.hop_latency * hops / whole : 1;
  }
  NetworkModel after = before;
  if (estimate == kSlowest && ranks > kRanksOfAHost && fitted.members <= kRanksOfAHost)
    after.nanos_per_byte *= kSlowerBetweenHosts;
  const double recorded = before.time(kind, fitted.members);
  if (recorded <= 0 || ranks == fitted.members) return ranks > 1 ? 1 : 0;
  const double margin = std::min(fitted.misfit, 0.5);
  return after.time(kind, ranks, estimate == kFastest) / recorded *
         (estimate == kFastest   ? 1 - margin
          : estimate == kSlowest ? 1 + margin
                                 : 1);
}

std::string ranks_assumptions(const NetworkModel& model, int64_t ranks) {
  const std::string bandwidth =
      model.nanos_per_byte > 0 ? with_si_prefix(1e9 / model.nanos_per_byte, "B/s") : "unlimited bandwidth";
  return fmt::format(
      "{} ranks in place of {}, each with the same batch and no new straggler. Collectives go round a ring at {}, "
      "{}.{}",
      grouped_digits(ranks), grouped_digits(model.members), bandwidth,
      model.sizes > 1 ? fmt::format("with {} a hop, fitted to {} sizes within {}", human_duration(model.hop_latency),
                                    model.sizes, human_percent(100 * model.misfit))
                      : "without latency, which collectives of one size do not show",
      ranks > kRanksOfAHost && model.members <= kRanksOfAHost
          ? " The slow end of the range takes a quarter of that bandwidth between hosts"
          : "");
}

}  // namespace

std::vector<Option> hardware_options() {
  return {{"network", OptionType::kNumber, "Transfers, but not waits, run that many times as fast"},
          {"ranks", OptionType::kInteger, "Estimate a data-parallel job with this many ranks"},
          {"device-model", OptionType::kText, "Estimate the step on this device, such as H100-SXM", device_names()}};
}

bool changes_hardware(const Request& request) {
  return !request.text("network").empty() || estimates_asked_for(request) > 1;
}

size_t estimates_asked_for(const Request& request) {
  return request.text("ranks").empty() && request.text("device-model").empty() ? 1 : kEstimates;
}

std::string change_device(const Request& request, const Scope& scope, std::vector<Change>& changes) {
  if (request.text("device-model").empty()) return "";
  const Profile& profile = scope.profile();
  const DevicePeaks to = peaks_named(request.text("device-model"));
  const std::optional<DevicePeaks> from =
      profile.hardware.devices.empty() ? std::nullopt : peaks_of(profile.hardware.devices.front());
  if (!from || !profile.has(Facet::kDeviceWork))
    throw FileError(profile.file, "--device-model needs kernels that ran on a device whose peaks are known");

  const MovedKernels moved = move_kernels(scope.whole(), *from, to);
  for (size_t estimate = 0; estimate < changes.size(); ++estimate) {
    for (const MovedKernel& one : moved.kernels)
      changes[estimate].on_other_device.push_back({one.span, std::array{one.likely, one.least, one.most}[estimate]});
  }
  std::array<double, kEstimates> times{};
  for (const MovedKernel& one : moved.kernels) {
    for (size_t estimate = 0; estimate < kEstimates; ++estimate)
      times[estimate] +=
          profile.timeline.spans.duration[one.span] * std::array{one.likely, one.least, one.most}[estimate];
  }
  return fmt::format(
      "{} in place of {}, where the kernels' {} become {} ({} to {}). Each kernel keeps its share of the roofline: {} "
      "of their time has known FLOPs and bytes, and "
      "the rest goes by its family. The host, copies and collectives stay as they are",
      to.name, from->name, request.time_text(moved.time), request.time_text(times[kLikely]),
      request.time_text(times[kFastest]), request.time_text(times[kSlowest]),
      human_percent(moved.time > 0 ? 100.0 * moved.modelled / moved.time : 0));
}

std::vector<Fact> change_network(const Request& request, const JointGraph& joint, std::vector<Lags>& lags) {
  constexpr int64_t kMostRanks = 1 << 20;
  const std::optional<int64_t> ranks = request.integer("ranks");
  if (!ranks && request.text("network").empty()) return {};
  const double factor = request.number("network").value_or(1);
  if (!(factor >= 0.001))
    throw Error(fmt::format("--network takes a factor from 0.001 up, not '{}'", request.text("network")));
  if (ranks && (*ranks < 1 || *ranks > kMostRanks))
    throw Error(fmt::format("--ranks takes a number from 1 to {}", kMostRanks));

  const NetworkModel model = ranks ? fit_network(joint) : NetworkModel();
  int64_t assumed = 0;
  for (size_t estimate = 0; estimate < lags.size(); ++estimate) {
    const auto fraction = [&](const CallKind& kind) {
      return (ranks ? ranks_fraction(model, kind, *ranks, static_cast<Estimate>(estimate)) : 1) / factor;
    };
    assumed = scale_transfers(joint, fraction, lags[estimate]);
  }
  std::vector<Fact> facts;
  if (ranks) facts.push_back({"Assumes", ranks_assumptions(model, *ranks)});
  if (joint.collective_calls.empty()) facts.push_back({"Network", "the steps hold no collective"});
  if (assumed > 0) {
    facts.push_back({"Assumes", fmt::format("in {} whose other ranks are not in the run, the shortest of each size is "
                                            "all transfer. Open all ranks to tell transfer from waiting",
                                            counted(assumed, "collective"))});
  }
  return facts;
}

}  // namespace opscope
