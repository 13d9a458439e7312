#include "compat/msprof_analyze/compare_totals.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <functional>

#include "compat/msprof_analyze/compare_overall.h"
#include "views/common/tally.h"

namespace opscope {
namespace {

using TotalsKey = std::pair<std::string, std::string>;

struct CallTotals {
  Tally time;
  Nanos self_time = 0;
};

using BothSides = std::map<TotalsKey, std::array<CallTotals, 2>>;

BothSides total_both(const Scope& base, const Scope& comparison,
                     const std::function<void(const Scope&, const std::function<void(TotalsKey, SpanId)>&)>& list) {
  BothSides totals;
  for (const Scope* scope : {&base, &comparison}) {
    list(*scope, [&](TotalsKey key, SpanId id) {
      CallTotals& sum = totals[std::move(key)][scope == &base ? 0 : 1];
      sum.time.add(scope->spans().duration[id]);
      sum.self_time += scope->spans().self_time[id];
    });
  }
  return totals;
}

double mean_of(const Tally& time) {
  return time.count > 0 ? static_cast<double>(time.total) / static_cast<double>(time.count) : 0;
}

void append_micros(Row& row, const Tally& time) {
  row.insert(row.end(),
             {time.total / 1e3, mean_of(time) / 1e3, time.longest / 1e3, time.count > 0 ? time.shortest / 1e3 : 0});
}

}  // namespace

CompareSheet overall_sheet(const Scope& base, const Scope& comparison) {
  CompareSheet sheet{
      "OverallMetrics",
      "Index|Duration(ms)|Duration Ratio|Number|Duration(ms)|Duration Ratio|Number|Diff Duration(ms)|Diff Ratio", 1, 3};
  const std::array<std::vector<OverallRow>, 2> sides = {overall_metrics(base), overall_metrics(comparison)};
  // One side's rows are the other's, but for groups that only it has.
  const size_t longer = sides[0].size() >= sides[1].size() ? 0 : 1;
  auto other = sides[1 - longer].begin();
  for (const OverallRow& own : sides[longer]) {
    std::array<OverallRow, 2> pair;
    pair[longer] = own;
    pair[1 - longer] = other != sides[1 - longer].end() && other->name == own.name ? *other++ : OverallRow();
    if (pair[0].time == 0 && pair[1].time == 0) continue;
    Row& row = sheet.rows.emplace_back(Row{own.name});
    for (size_t side = 0; side < 2; ++side) {
      row.insert(row.end(), {pair[side].time / 1e6, 1.0 * pair[side].time / std::max<Nanos>(sides[side].back().time, 1),
                             pair[side].kernels ? Value(pair[side].kernels) : Value("/")});
    }
    row.insert(row.end(), {diff_of(pair[0].time / 1e6, pair[1].time / 1e6), diff_ratio(pair[0].time, pair[1].time)});
  }
  return sheet;
}

CompareSheet communication_sheet(const Scope& base, const Scope& comparison) {
  const std::string side =
      "Communication OP Name|Task Name|Calls|Total Duration(us)|Avg Duration(us)|Max Duration(us)|Min Duration(us)|";
  CompareSheet sheet{"CommunicationCompare", "Order Id|" + side + side + "Diff Duration(us)|Diff Ratio", 1, 7};
  const BothSides totals = total_both(base, comparison, [](const Scope& scope, const auto& add) {
    std::map<SpanId, std::vector<SpanId>> pieces = collective_pieces(scope);
    for (const Collective& one : scope.profile().collectives) {
      if (one.span == kNoSpan || !scope.contains(one.span)) continue;
      const std::string operation(scope.profile().strings[one.operation]);
      add({operation, ""}, one.span);
      for (const SpanId piece : pieces[one.span]) add({operation, std::string(scope.profile().name_of(piece))}, piece);
    }
  });
  for (const auto& [key, sums] : totals) {
    Row& row = sheet.rows.emplace_back(Row{sheet.rows.size() + 1});
    for (const CallTotals& sum : sums) {
      if (sum.time.count == 0) {
        row.insert(row.end(), {{}, {}, {}, 0, {}, {}, {}});
        continue;
      }
      row.insert(row.end(), {key.second.empty() ? key.first : "|", text_or_null(key.second), sum.time.count});
      append_micros(row, sum.time);
    }
    if (key.second.empty())
      row.insert(row.end(), {diff_of(sums[0].time.total / 1e3, sums[1].time.total / 1e3),
                             diff_ratio(sums[0].time.total, sums[1].time.total)});
  }
  return sheet;
}

CompareSheet api_sheet(const Scope& base, const Scope& comparison) {
  const std::string side = "Total Duration(ms)|Self Time(ms)|Avg Duration(ms)|Calls|";
  CompareSheet sheet{
      "ApiCompare",
      "Order Id|api name|" + side + side + "Diff Total Ratio|Diff Self Ratio|Diff Avg Ratio|Diff Calls Ratio", 2, 4};
  const BothSides totals = total_both(base, comparison, [](const Scope& scope, const auto& add) {
    // The original counts the calls of CUDA's runtime, but not CANN's.
    const bool counts_runtime = scope.profile().hardware.platform != "Ascend";
    for (const SpanRange thread : scope.timeline().spans_on(TrackKind::kThread)) {
      for (const SpanId id : thread) {
        const SpanKind kind = scope.spans().kind[id];
        const bool counts =
            kind == SpanKind::kOperator || kind == SpanKind::kAnnotation ||
            (kind == SpanKind::kRuntime &&
             (counts_runtime || scope.profile().strings[scope.timeline().details_of(id).category] == "cpu_op"));
        if (counts && scope.contains(id)) add({std::string(scope.profile().name_of(id)), ""}, id);
      }
    }
  });
  for (const auto& [key, sums] : totals) {
    Row& row = sheet.rows.emplace_back(Row{sheet.rows.size() + 1, key.first});
    for (const CallTotals& sum : sums)
      row.insert(row.end(), {sum.time.total / 1e6, sum.self_time / 1e6, mean_of(sum.time) / 1e6, sum.time.count});
    row.insert(
        row.end(),
        {diff_ratio(sums[0].time.total, sums[1].time.total), diff_ratio(sums[0].self_time, sums[1].self_time),
         diff_ratio(mean_of(sums[0].time), mean_of(sums[1].time)), diff_ratio(sums[0].time.count, sums[1].time.count)});
  }
  return sheet;
}

CompareSheet kernel_sheet(const Scope& base, const Scope& comparison, bool by_type) {
  const std::string side = "Total Duration(us)|Avg Duration(us)|Max Duration(us)|Min Duration(us)|Calls|";
  CompareSheet sheet{by_type ? "KernelTypeCompare" : "KernelCompare",
                     fmt::format("Order Id|{}|{}{}Diff Total Ratio|Diff Avg Ratio",
                                 by_type ? "Kernel Type|Core Type" : "Kernel|Input Shape", side, side),
                     3, 5};
  const BothSides totals = total_both(base, comparison, [&](const Scope& scope, const auto& add) {
    const StringPool& strings = scope.profile().strings;
    for (const SpanId id : scope.device_work()) {
      const Details& details = scope.timeline().details_of(id);
      const std::string_view name = scope.profile().name_of(id);
      if (!by_type && !is_from_database(scope.profile()) && details.operator_type == StringId::kEmpty &&
          name.starts_with("hcom_"))
        add({std::string(name.substr(0, name.find("__") + 1)), "N/A"}, id);
      if (details.operator_type == StringId::kEmpty || (by_type && scope.spans().kind[id] != SpanKind::kCompute))
        continue;
      const std::string shapes = details.input_shapes == StringId::kEmpty
                                     ? "N/A"
                                     : '"' + ascend_shapes(strings[details.input_shapes], ";") + '"';
      add({std::string(strings[details.operator_type]), by_type ? std::string(strings[details.category]) : shapes}, id);
    }
  });
  const auto has_side = [&](size_t index) {
    return std::ranges::any_of(totals, [&](const auto& entry) { return entry.second[index].time.count > 0; });
  };
  if (!has_side(0) || !has_side(1)) return sheet;
  for (const auto& [key, sums] : totals) {
    Row& row = sheet.rows.emplace_back(Row{sheet.rows.size() + 1, key.first, key.second});
    for (const CallTotals& sum : sums) {
      append_micros(row, sum.time);
      row.emplace_back(sum.time.count);
    }
    row.insert(row.end(), {diff_ratio(sums[0].time.total, sums[1].time.total),
                           diff_ratio(mean_of(sums[0].time), mean_of(sums[1].time))});
  }
  return sheet;
}

}  // namespace opscope
