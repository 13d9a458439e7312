#include "model/attach_measurements.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "catalog/kernel_names.h"

namespace opscope {
namespace {

using Launches = std::vector<const MeasuredKernel*>;  // The shortest first.

class MeasurementAttacher {
 public:
  MeasurementAttacher(const Profile& measured, Profile& profile)
      : measured_(measured), profile_(profile), timeline_(profile.timeline), spans_(timeline_.spans) {
    for (const MeasuredKernel& kernel : measured.measured_kernels)
      by_launch_[key_of(comparable_kernel_name(measured.strings[kernel.name]), kernel.launch, measured)].push_back(
          &kernel);
    for (auto& entry : by_launch_) std::ranges::stable_sort(entry.second, {}, &MeasuredKernel::duration);
  }

  void attach() {
    std::vector<std::pair<SpanId, const MeasuredKernel*>> matches;
    absl::flat_hash_map<SpanId, double> traffic;  // By operator. NaN where that of one of its kernels is unknown.
    for (const SpanRange stream : timeline_.spans_on(TrackKind::kStream)) {
      for (const SpanId id : stream) {
        if (spans_.kind[id] != SpanKind::kCompute) continue;
        const MeasuredKernel* match = match_for(id);
        const SpanId op = operator_with_shapes(id);
        if (op != kNoSpan) traffic[op] += match != nullptr ? match->dram_bytes.value_or(NAN) : NAN;
        if (match == nullptr) continue;
        matches.emplace_back(id, match);
        describe_kernel(id, *match, op == kNoSpan);
        names_.try_emplace(match, spans_.name[id]);
      }
    }
    state_traffic({traffic.begin(), traffic.end()});
    read_operands(profile_);
    add_metrics(matches);
    copy_matched();
  }

 private:
  static std::string key_of(std::string_view name, const KernelDetails& launch, const Profile& owner) {
    return fmt::format("{}{}{}", name, owner.strings[launch.grid], owner.strings[launch.block]);
  }

  // A profiler may have been told to give the function's name alone.
  const Launches* launches_like(SpanId id) const {
    const std::string name = comparable_kernel_name(profile_.name_of(id));
    for (const std::string& known : {name, name.substr(0, name.find(' '))}) {
      const auto found = by_launch_.find(key_of(known, timeline_.details_of(id).kernel, profile_));
      if (found != by_launch_.end()) return &found->second;
    }
    return nullptr;
  }

  const MeasuredKernel* match_for(SpanId id) {
    const auto known = candidates_.try_emplace({spans_.name[id], spans_.details[id]});
    if (known.second) known.first->second = launches_like(id);
    if (known.first->second == nullptr) return nullptr;
    const Launches& launches = *known.first->second;
    const Nanos duration = spans_.duration[id];
    const auto longer = std::ranges::lower_bound(launches, std::optional(duration), {}, &MeasuredKernel::duration);
    if (longer == launches.begin()) return launches.front();
    const auto distance = [&](const MeasuredKernel* one) { return std::abs(one->duration.value_or(0) - duration); };
    return longer != launches.end() && distance(*longer) < distance(longer[-1]) ? *longer : longer[-1];
  }

  // The operator whose FLOPs the roofline works out from its shapes.
  SpanId operator_with_shapes(SpanId kernel) const {
    const SpanId op = timeline_.enclosing(spans_.cause[kernel], SpanKind::kOperator);
    return op != kNoSpan && timeline_.details_of(op).input_shapes != StringId::kEmpty ? op : kNoSpan;
  }

  void describe_kernel(SpanId id, const MeasuredKernel& match, bool stands_alone) {
    const auto known = kernel_details_.try_emplace({spans_.details[id], spans_.class_id[id], &match, stands_alone},
                                                   timeline_.details.size());
    if (known.second) {
      Details details = timeline_.details_of(id);
      if (match.launch.occupancy) details.kernel.occupancy = match.launch.occupancy;
      const bool has_known_cost = match.flops || timeline_.class_of(id).family == Family::kElementwise;
      if (stands_alone && match.dram_bytes && has_known_cost) {
        details.stated_flops = match.flops.value_or(0);
        details.stated_bytes = match.dram_bytes;
        if (details.input_shapes == StringId::kEmpty) {
          // One input of unknown shape, which carries the type.
          details.input_shapes = profile_.strings.intern("[[]]");
          details.input_types = own(match.data_type);
        }
      }
      timeline_.details.push_back(details);
    }
    spans_.details[id] = known.first->second;
  }

  void state_traffic(const std::map<SpanId, double>& traffic) {
    std::map<std::pair<DetailsId, double>, DetailsId> known;
    for (const auto& [op, bytes] : traffic) {
      if (std::isnan(bytes)) continue;
      const auto found = known.try_emplace({spans_.details[op], bytes}, timeline_.details.size());
      if (found.second) {
        Details details = timeline_.details_of(op);
        details.stated_bytes = bytes;
        timeline_.details.push_back(details);
      }
      spans_.details[op] = found.first->second;
    }
  }

  // Only the main figures: a launch may have a thousand counters, and a trace millions of kernels.
  void add_metrics(const std::vector<std::pair<SpanId, const MeasuredKernel*>>& matches) {
    Metrics& metrics = profile_.metrics;
    if (matches.empty() || !metrics.span.empty()) return;
    for (const auto& match : matches) metrics.span.push_back(match.first);
    for (const auto& [name, figure] : {std::pair("compute_throughput_percent", &MeasuredKernel::compute_throughput),
                                       std::pair("memory_throughput_percent", &MeasuredKernel::memory_throughput),
                                       std::pair("dram_bytes", &MeasuredKernel::dram_bytes)}) {
      MetricColumn& column = metrics.columns.emplace_back(MetricColumn{profile_.strings.intern(name)});
      for (const auto& match : matches) column.value.push_back((match.second->*figure).value_or(NAN));
    }
  }

  // Under the trace's names for them.
  void copy_matched() {
    int64_t unmatched = 0;
    for (const auto& entry : by_launch_) {
      const auto named =
          std::ranges::find_if(entry.second, [&](const MeasuredKernel* one) { return names_.contains(one); });
      if (named == entry.second.end()) {
        unmatched += std::ssize(entry.second);
        continue;
      }
      for (const MeasuredKernel* one : entry.second) {
        MeasuredKernel& copy = profile_.measured_kernels.emplace_back(*one);
        copy.name = names_[*named];
        for (StringId* text : {&copy.launch.grid, &copy.launch.block, &copy.data_type}) *text = own(*text);
        for (auto& counter : copy.counters) counter.first = own(counter.first);
        for (KernelAdvice& advice : copy.advice) advice = {own(advice.rule), own(advice.text), advice.speedup};
      }
    }
    profile_.warnings.set_file(measured_.file);
    profile_.warnings.report({"run.unmatched_counters",
                              "Measured launches that match no kernel of the trace by name, grid and block were left "
                              "out. To see them, open this file by itself."},
                             {}, unmatched);
  }

  StringId own(StringId measured) { return profile_.strings.intern(measured_.strings[measured]); }

  const Profile& measured_;
  Profile& profile_;
  Timeline& timeline_;
  Spans& spans_;
  std::map<std::string, Launches> by_launch_;
  absl::flat_hash_map<std::pair<StringId, DetailsId>, const Launches*> candidates_;
  absl::flat_hash_map<std::tuple<DetailsId, ClassId, const MeasuredKernel*, bool>, DetailsId> kernel_details_;
  absl::flat_hash_map<const MeasuredKernel*, StringId> names_;
};

}  // namespace

void attach_measurements(const Profile& measured, Profile& profile) { MeasurementAttacher(measured, profile).attach(); }

}  // namespace opscope
