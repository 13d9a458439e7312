#include "views/time/counters.h"

#include <fmt/core.h>

#include <map>
#include <set>

#include "base/units.h"
#include "base/weighted_mean.h"
#include "catalog/kernel_names.h"
#include "views/common/table_edits.h"
#include "views/common/tally.h"
#include "views/common/visit.h"

namespace opscope {
namespace {

struct MeasuredSum {
  int64_t launches = 0;
  Tally time;
  WeightedMean compute, memory, occupancy, bytes, bytes_per_second, flops_per_second;
  std::map<std::string, WeightedMean> counters;

  void merge(const MeasuredSum& other) {
    launches += other.launches;
    time.merge(other.time);
    for (const auto mean : {&MeasuredSum::compute, &MeasuredSum::memory, &MeasuredSum::occupancy, &MeasuredSum::bytes,
                            &MeasuredSum::bytes_per_second, &MeasuredSum::flops_per_second})
      (this->*mean).merge(other.*mean);
    for (const auto& [name, mean] : other.counters) counters[name].merge(mean);
  }
};

struct AdviceSum {
  std::string text;  // As given for the first launch.
  WeightedMean speedup;
  Tally time;
};

// Launches by kernel, grid and block, over any number of profiles.
class MeasuredTotals {
 public:
  MeasuredTotals() = default;
  explicit MeasuredTotals(const Profile& profile) {
    const StringPool& strings = profile.strings;
    for (const MeasuredKernel& kernel : profile.measured_kernels) {
      const std::string name(strings[kernel.name]);
      MeasuredSum& sum =
          kernels_[{name, std::string(strings[kernel.launch.grid]), std::string(strings[kernel.launch.block])}];
      add_figures(kernel, sum);
      for (const auto& [counter, value] : kernel.counters) sum.counters[std::string(strings[counter])].add(value);
      // One rule may speak twice of a launch.
      std::map<StringId, int> times_given;
      for (const KernelAdvice& given : kernel.advice) {
        AdviceSum& advice = advice_[{name, std::string(strings[given.rule]), times_given[given.rule]++}];
        if (advice.text.empty()) advice.text = strings[given.text];
        advice.speedup.add(given.speedup, weight_of(kernel));
        advice.time.add(kernel.duration.value_or(0));
      }
    }
  }

  // Launches measured beside a trace are attached to each of its ranks, and still count once.
  void merge(const MeasuredTotals& other) {
    for (const auto& [key, more] : other.kernels_) {
      if (merged_.emplace(key, more.launches, more.time.total).second) kernels_[key].merge(more);
    }
    advice_.insert(other.advice_.begin(), other.advice_.end());
  }

  Table kernels_table() const {
    Table table{.name = "measured_kernels",
                .title = "Measured kernels",
                .columns = {{"name", Unit::kSymbol, "Kernel"},
                            {"grid", Unit::kText, "Grid", kOptional},
                            {"block", Unit::kText, "Block", kDetail},
                            {"calls", Unit::kCount, "Calls", kAdditive},
                            {"time_ns", Unit::kNanos, "Time", kAdditive},
                            {"compute_throughput", Unit::kPercent, "Compute"},
                            {"memory_throughput", Unit::kPercent, "Memory"},
                            {"occupancy", Unit::kPercent, "Occupancy"},
                            {"dram_bytes", Unit::kBytes, "DRAM a call", kOptional},
                            {"dram_bytes_per_second", Unit::kBytesPerSecond, "DRAM"},
                            {"flops_per_second", Unit::kFlopsPerSecond, "FLOP rate"}}};
    for (const auto& [key, sum] : kernels_) {
      table.add_row({key[0], text_or_null(key[1]), text_or_null(key[2]), sum.launches,
                     sum.time.count > 0 ? Value(sum.time.total) : Value(), sum.compute.value(), sum.memory.value(),
                     sum.occupancy.value(), sum.bytes.value(), sum.bytes_per_second.value(),
                     sum.flops_per_second.value()});
    }
    table.sort({descending("time_ns"), ascending("name")});
    hide_idle_columns(table);
    return table;
  }

  Table counters_table() const {
    Table table{.name = "kernel_counters",
                .title = "Counters",
                .columns = {{"name", Unit::kSymbol, "Kernel"},
                            {"grid", Unit::kText, "Grid", kOptional},
                            {"block", Unit::kText, "Block", kDetail},
                            {"counter", Unit::kText, "Counter"},
                            {"mean", Unit::kNumber, "Mean"},
                            {"kernel_time_ns", Unit::kNanos, "Kernel's time", kDetail}}};
    for (const auto& [key, sum] : kernels_) {
      for (const auto& [counter, mean] : sum.counters)
        table.add_row({key[0], text_or_null(key[1]), text_or_null(key[2]), counter, mean.value(), sum.time.total});
    }
    table.sort({descending("kernel_time_ns"), ascending("name"), ascending("grid"), ascending("counter")});
    return table;
  }

  Table advice_table() const {
    Table table{.name = "profiler_advice",
                .title = "The profiler's own advice",
                .columns = {{"name", Unit::kSymbol, "Kernel"},
                            {"rule", Unit::kText, "Rule"},
                            {"speedup", Unit::kPercent, "Its estimate"},
                            {"estimate_ns", Unit::kNanos, "Of the measured time"},
                            {"kernel_time_ns", Unit::kNanos, "Kernel's time", kDetail},
                            {"advice", Unit::kText, "Advice", kDetail}}};
    for (const auto& [key, sum] : advice_) {
      const std::optional<double> speedup = sum.speedup.value();
      table.add_row(
          {std::get<0>(key), std::get<1>(key), speedup,
           speedup ? Value(static_cast<Nanos>(*speedup / 100 * static_cast<double>(sum.time.total))) : Value(),
           sum.time.total, sum.text});
    }
    table.sort({descending("estimate_ns"), descending("kernel_time_ns"), ascending("name"), ascending("rule")});
    return table;
  }

 private:
  static double weight_of(const MeasuredKernel& kernel) {
    return static_cast<double>(std::max<Nanos>(kernel.duration.value_or(1), 1));
  }

  static void add_figures(const MeasuredKernel& kernel, MeasuredSum& sum) {
    const double weight = weight_of(kernel);
    const auto rate = [&](std::optional<double> amount) {
      return amount && kernel.duration > 0 ? std::optional(*amount * 1e9 / weight) : std::nullopt;
    };
    ++sum.launches;
    if (kernel.duration) sum.time.add(*kernel.duration);
    sum.compute.add(kernel.compute_throughput, weight);
    sum.memory.add(kernel.memory_throughput, weight);
    sum.occupancy.add(kernel.launch.occupancy, weight);
    sum.bytes.add(kernel.dram_bytes);
    sum.bytes_per_second.add(rate(kernel.dram_bytes), weight);
    sum.flops_per_second.add(rate(kernel.flops), weight);
  }

  using Launch = std::array<std::string, 3>;
  std::map<Launch, MeasuredSum> kernels_;
  std::set<std::tuple<Launch, int64_t, Nanos>> merged_;
  std::map<std::tuple<std::string, std::string, int>, AdviceSum> advice_;
};

Report analyse_counters(const Request& request) {
  constexpr size_t kMostFindings = 20;
  MeasuredTotals totals;
  reduce_profiles(
      request, request.run(), [](const Scope& scope) { return MeasuredTotals(scope.profile()); },
      [&](const MeasuredTotals& digest) { totals.merge(digest); });
  Report report{.tables = {totals.kernels_table(), totals.counters_table(), totals.advice_table()}};
  for (Table& table : report.tables) keep_matching_rows(table, request.text("search"), {"name"});
  report.findings = profiler_findings(report.tables.back(), kMostFindings);
  report.tables.back().text_rows = 0;
  return report;
}

}  // namespace

Table profiler_advice_table(const Profile& profile) { return MeasuredTotals(profile).advice_table(); }

// Its estimates are of a kernel that runs alone, so they are no saving of a step.
std::vector<Finding> profiler_findings(const Table& advice, size_t most) {
  std::vector<Finding> findings;
  for (size_t row = 0; row < std::min(most, advice.rows.size()); ++row) {
    const std::optional<double> speedup = advice.at(row, "speedup").number();
    const std::string words = comparable_kernel_name(exact_text(advice.at(row, "name")));
    findings.push_back(
        {.rule = "kernel.profiler-advice",
         .title = fmt::format("The profiler reports {} in {}{}", exact_text(advice.at(row, "rule")),
                              words.substr(0, words.find(' ')),
                              speedup ? fmt::format(", worth {} of its time", human_percent(*speedup)) : ""),
         .advice = exact_text(advice.at(row, "advice")),
         .evidence = {
             {"kernel", advice.at(row, "name")}, {"profiler_rule", advice.at(row, "rule")}, {"speedup", speedup}}});
  }
  return findings;
}

View counters_view() {
  return {.name = "counters",
          .title = "Hardware counters",
          .description = "Measured throughput, occupancy and counters of kernels, with the profiler's own advice",
          .options = {{"search", OptionType::kText, "Only kernels whose name contains this"}},
          .needs = {Facet::kMeasuredKernels},
          .analyse = analyse_counters,
          .selects = Selects::kRanksOnly};
}

}  // namespace opscope
