#include "views/tenstorrent/noc.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "catalog/tensix.h"
#include "model/traffic.h"
#include "views/common/visit.h"

namespace opscope {
namespace {

std::string place_text(CorePlace core) { return fmt::format("{}:({},{})", core.device, core.column, core.row); }

std::vector<Column> link_columns(std::vector<Column> more) {
  more.insert(
      more.begin(),
      {{"device", Unit::kId, "Chip"}, {"x", Unit::kId, "X"}, {"y", Unit::kId, "Y"}, {"link", Unit::kText, "Link"}});
  return more;
}

// The tables of one timeline, under the request's filters.
class TrafficPage {
 public:
  TrafficPage(const TrafficTimeline& timeline, const StringPool& strings, const Request& request)
      : timeline_(timeline), strings_(strings), request_(request) {
    const std::string zone = lower(request.text("zone"));
    const std::string_view scope = request.text("scope");
    for (const NetworkTransfer& one : timeline.transfers) {
      const bool in_scope = scope == "all" || one.crosses_chips == (scope == "fabric");
      if (!in_scope || !on_network(one.network) || !contains(lower(strings[one.zone]), zone)) continue;
      transfers_.push_back(&one);
      routed_.insert(one.route.begin(), one.route.end());
    }
    is_filtered_ = scope != "all" || !zone.empty();
  }

  Report report() const {
    Report report{.tables = {congested_links(), steps(), transfers(), demands(), routes(), grid(), link_bytes()}};
    if (timeline_.name.empty()) return report;
    int64_t bytes = 0;
    for (const NetworkTransfer* one : transfers_) bytes += std::clamp<int64_t>(one->bytes, 0, INT32_MAX);
    report.facts = {
        {"Timeline", timeline_.call ? fmt::format("{}, of call {}", timeline_.name, *timeline_.call) : timeline_.name},
        {"Transfers", fmt::format("{}, of {} in all, on {}", grouped_digits(std::ssize(transfers_)), human_bytes(bytes),
                                  counted(std::ssize(timeline_.chips), "chip"))},
        length_fact()};
    if (timeline_.steps.empty()) report.tables.front().text_rows = 0;
    if (timeline_.mean_demand && timeline_.mean_use) {
      report.facts.push_back(
          {"Links", fmt::format("{} used, {} demanded; DRAM {} used", human_percent(*timeline_.mean_use),
                                human_percent(*timeline_.mean_demand), human_percent(timeline_.dram_use.value_or(0)))});
    }
    return report;
  }

 private:
  Fact length_fact() const {
    if (timeline_.steps.empty())
      return {"Congestion", "not known: these transfers were recorded and not simulated; tt-npe simulates them"};
    return {"Length", fmt::format("{}, simulated in {}", human_cycles(timeline_.steps.back().cycles.end),
                                  counted(std::ssize(timeline_.steps), "timestep"))};
  }

  Table link_bytes() const {
    Table table{.name = "noc_link_bytes",
                .title = "Bytes by link",
                .columns = link_columns({{"bytes", Unit::kBytes, "Carried"}, {"transfers", Unit::kCount, "Transfers"}}),
                .text_rows = timeline_.steps.empty() && !transfers_.empty() ? 10U : 0U};
    std::map<NetworkLink, std::pair<int64_t, int64_t>> sums;
    for (const NetworkTransfer* one : transfers_) {
      if (one->route.empty()) table.note = "Transfers to other chips have no recorded route, and are on no link here.";
      for (const NetworkLink& link : one->route) {
        sums[link].first += std::clamp<int64_t>(one->bytes, 0, INT32_MAX);
        ++sums[link].second;
      }
    }
    for (const auto& [link, sum] : sums) table.add_row(link_row(link, {sum.first, sum.second}));
    table.sort({descending("bytes")});
    return table;
  }

  bool on_network(StringId name) const {
    return request_.text("noc") == "all" || lower(strings_[name]).starts_with(request_.text("noc"));
  }
  bool shows(const NetworkLink& link) const {
    return on_network(link.name) && (!is_filtered_ || routed_.contains(link));
  }

  Row link_row(const NetworkLink& link, Row more) const {
    more.insert(more.begin(), {link.core.device, link.core.column, link.core.row, strings_[link.name]});
    return more;
  }

  double highest_demand(const TrafficStep& step) const {
    double highest = 0;
    for (const LinkDemand& demand : step.demands) highest = std::max(highest, shows(demand.link) ? demand.percent : 0);
    return highest;
  }

  Table congested_links() const {
    Table table{.name = "noc_links",
                .title = "Most congested links",
                .columns = link_columns({{"peak_demand", Unit::kPercent, "Peak demand"},
                                         {"timestep", Unit::kId, "In timestep"},
                                         {"peak_at_cycles", Unit::kCycles, "At"},
                                         {"congested_cycles", Unit::kCycles, "Over 100% for"},
                                         {"mean_demand", Unit::kPercent, "Mean demand"}}),
                .note = "Demand is a share of the link's bandwidth. Above 100%, transfers wait for each other.",
                .text_rows = 10};
    struct Sum {
      double peak = -1;
      size_t step = 0;
      int64_t congested = 0;
      double total = 0;
    };
    std::map<NetworkLink, Sum> sums;
    for (size_t index = 0; index < timeline_.steps.size(); ++index) {
      for (const LinkDemand& demand : timeline_.steps[index].demands) {
        if (!shows(demand.link)) continue;
        Sum& sum = sums[demand.link];
        if (demand.percent > sum.peak) std::tie(sum.peak, sum.step) = std::pair(demand.percent, index);
        if (demand.percent > 100)
          sum.congested += std::clamp<int64_t>(timeline_.steps[index].cycles.length(), 0, INT32_MAX);
        sum.total += demand.percent;
      }
    }
    for (const auto& [link, sum] : sums)
      table.add_row(link_row(link, {sum.peak, sum.step, timeline_.steps[sum.step].cycles.start, sum.congested,
                                    sum.total / timeline_.steps.size()}));
    table.sort({descending("peak_demand"), descending("congested_cycles")});
    return table;
  }

  Table steps() const {
    Table table{.name = "noc_steps",
                .title = "Timesteps",
                .columns = {{"timestep", Unit::kId, "Timestep"},
                            {"start_cycles", Unit::kCycles, "Start"},
                            {"end_cycles", Unit::kCycles, "End"},
                            {"transfers", Unit::kCount, "Transfers"},
                            {"peak_demand", Unit::kPercent, "Peak demand"},
                            {"mean_demand", Unit::kPercent, "Mean demand"},
                            {"mean_use", Unit::kPercent, "Mean use"}},
                .text_rows = 0};
    for (const TrafficStep& step : timeline_.steps)
      table.add_row({table.rows.size(), step.cycles.start, step.cycles.end, step.transfers.size(), highest_demand(step),
                     step.mean_demand, step.mean_use});
    return table;
  }

  Table transfers() const {
    Table table{.name = "noc_transfers",
                .title = "Transfers",
                .columns = {{"id", Unit::kId, "ID"},
                            {"kind", Unit::kText, "Kind"},
                            {"source", Unit::kText, "From"},
                            {"destinations", Unit::kText, "To"},
                            {"bytes", Unit::kBytes, "Size", kAdditive},
                            {"start_cycles", Unit::kCycles, "Start"},
                            {"end_cycles", Unit::kCycles, "End"},
                            {"noc", Unit::kText, "Network"},
                            {"fabric", Unit::kBoolean, "Between chips"},
                            {"zone", Unit::kText, "Zone"}},
                .text_rows = 0};
    for (const NetworkTransfer* one : transfers_) {
      std::vector<std::string> destinations;
      for (const CorePlace core : one->destinations) destinations.push_back(place_text(core));
      table.add_row({one->id, strings_[one->kind], place_text(one->source), join(destinations, " "), one->bytes,
                     one->cycles.start, one->cycles.end, strings_[one->network], one->crosses_chips,
                     text_or_null(strings_[one->zone])});
    }
    return table;
  }

  Table demands() const {
    Table table{.name = "noc_demand",
                .title = "Links in the timestep",
                .columns = link_columns({{"demand", Unit::kPercent, "Demand"}, {"timestep", Unit::kId, "Timestep"}}),
                .text_rows = request_.integer("timestep") ? 20U : 0U};
    const std::vector<TrafficStep>& all = timeline_.steps;
    if (all.empty()) return table;
    const int64_t worst =
        std::ranges::max_element(all, {}, [&](const TrafficStep& step) { return highest_demand(step); }) - all.begin();
    const int64_t index = request_.integer("timestep").value_or(worst);
    if (index < 0 || index >= std::ssize(all))
      throw Error(fmt::format("{} has the timesteps 0 to {}", timeline_.name, all.size() - 1));
    for (const LinkDemand& demand : all[index].demands) {
      if (shows(demand.link)) table.add_row(link_row(demand.link, {demand.percent, index}));
    }
    table.sort({descending("demand")});
    return table;
  }

  Table routes() const {
    Table table{
        .name = "noc_routes", .title = "Routes", .columns = link_columns({{"transfer", Unit::kId, "Transfer"}})};
    for (const NetworkTransfer* one : transfers_) {
      const auto is_chosen = [&](CorePlace core) { return place_text(core) == request_.text("core"); };
      const bool at_core = !request_.text("core").empty() &&
                           (is_chosen(one->source) || std::ranges::any_of(one->destinations, is_chosen));
      if (!at_core && one->id != request_.integer("transfer")) continue;
      for (const NetworkLink& link : one->route) table.add_row(link_row(link, {one->id}));
    }
    if (table.rows.empty()) table.text_rows = 0;
    return table;
  }

  Table grid() const {
    Table table{.name = "noc_chips",
                .title = "Chips",
                .columns = {{"device", Unit::kId, "Chip"},
                            {"x", Unit::kId, "X"},
                            {"y", Unit::kId, "Y"},
                            {"cores", Unit::kText, "Cores"}},
                .note = "A letter for each core, row by row: Worker, DRAM, Ethernet, PCIe or ARC.",
                .text_rows = 0};
    const TensixChip* chip = tensix_chip(timeline_.architecture);
    const std::vector<std::string> rows = chip != nullptr
                                              ? std::vector<std::string>(chip->grid.begin(), chip->grid.end())
                                              : std::vector(timeline_.rows, std::string(timeline_.columns, '.'));
    for (const auto& [device, place] : timeline_.chips)
      table.add_row({device, place.first, place.second, join(rows, " ")});
    return table;
  }

  const TrafficTimeline& timeline_;
  const StringPool& strings_;
  const Request& request_;
  std::vector<const NetworkTransfer*> transfers_;
  std::set<NetworkLink> routed_;
  bool is_filtered_ = false;
};

// Timelines are numbered through all profiles, and only the chosen one is worked out.
Report analyse_noc(const Request& request) {
  Table list{.name = "noc_timelines",
             .title = "Timelines",
             .columns = {{"timeline", Unit::kId, "Timeline"},
                         {"file", Unit::kText, "File"},
                         {"call", Unit::kId, "Call"},
                         {"transfers", Unit::kCount, "Transfers"},
                         {"mean_demand", Unit::kPercent, "Mean demand"}},
             .note = "Choose one with --timeline. Call is as in `opscope perf`."};
  const int64_t index = request.integer("timeline").value_or(0);
  const TrafficTimeline none;
  Report report = TrafficPage(none, StringPool(), request).report();
  visit_profiles(request, request.run(), [&](const Scope& scope) -> std::function<void()> {
    if (!scope.profile().traffic) return [] {};
    return [&, traffic = scope.profile().traffic, seat = std::pair(scope.profile().rank, scope.profile().capture)] {
      for (const TrafficTimeline& one : traffic->timelines) {
        if (std::ssize(list.rows) == index) {
          const auto entry = std::ranges::find(request.run().entries, seat,
                                               [](const RunEntry& any) { return std::pair(any.rank, any.capture); });
          report = TrafficPage(one, entry->load()->strings, request).report();
        }
        list.add_row({list.rows.size(), one.name, one.call, one.transfers.size(), one.mean_demand});
      }
    };
  });
  if (!list.rows.empty() && (index < 0 || index >= std::ssize(list.rows)))
    throw Error(fmt::format("{} has the timelines 0 to {}", request.run().path, list.rows.size() - 1));
  list.text_rows = list.rows.size() > 1 ? 10 : 0;
  report.tables.push_back(std::move(list));
  return report;
}

}  // namespace

View noc_view() {
  return {.name = "noc",
          .title = "On-chip network",
          .description = "The most congested links between cores, and when, as NPE simulated them; bytes by link",
          .options = {{"noc", OptionType::kChoice, "Only this network", {"all", "noc0", "noc1"}, "all"},
                      {"scope",
                       OptionType::kChoice,
                       "Only transfers within a chip, or between chips",
                       {"all", "local", "fabric"},
                       "all"},
                      {"zone", OptionType::kText, "Only transfers sent from a zone whose path contains this"},
                      {"timeline", OptionType::kInteger, "Which timeline, where there are several"},
                      {"timestep", OptionType::kInteger, "List the links of this timestep; by default the worst"},
                      {"transfer", OptionType::kInteger, "List the route of this transfer"},
                      {"core", OptionType::kText, "List the routes from and to this core, as 0:(1,2)"}},
          .needs = {Facet::kTraffic},
          .analyse = analyse_noc,
          .selects = Selects::kRanksOnly};
}

}  // namespace opscope
