#include <fmt/core.h>

#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"
#include "views/advice/cases.h"
#include "views/advice/rules.h"

namespace opscope {
namespace {

// What to set it to; empty if it is fine.
std::string_view better_setting(std::string_view name, std::string_view value) {
  const std::optional<int64_t> number = parse_integer(value);
  if (name == "ASCEND_GLOBAL_LOG_LEVEL" && !value.empty() && number != 3) return "set it to 3";
  if ((name == "HCCL_RDMA_TC" || name == "HCCL_RDMA_SL") && !value.empty())
    return "check it against the network's settings";
  if (name == "HCCL_ALGO" && !value.empty()) return "unset it";
  if (name == "ACLNN_CACHE_LIMIT" && number < 10'000) return "set it to 100000";
  if (name == "HOST_CACHE_CAPACITY" && number.value_or(0) == 0) return "set it to 20";
  if (name == "PYTORCH_NPU_ALLOC_CONF" && !contains(value, "expandable_segments:True"))
    return "add expandable_segments:True";
  if (name == "ASCEND_LAUNCH_BLOCKING" && number == 1) return "set it to 0";
  return "";
}

Verdict check_environment(const RuleContext& run, const Limits& /*limits*/) {
  if (run.profile().environment.empty())
    return {.missing_input =
                "The profile does not record its environment. Open the whole folder, with profiler_metadata.json."};
  Table cases{.columns = {{"name", Unit::kText, "Variable"},
                          {"value", Unit::kText, "Value"},
                          {"advice", Unit::kText, "Advice", kSentence}}};
  std::vector<std::string> steps;
  bool any_is_set = false;
  for (const auto& [name, value] : run.profile().environment) {
    const std::string_view better = better_setting(name, value);
    if (better.empty()) continue;
    cases.add_row({name, value, better});
    steps.push_back(fmt::format("{}: {}", name, better));
    any_is_set |= !value.empty();
  }
  if (steps.empty()) return {};
  // Defaults that were left alone are so in nearly every run.
  return {{{.title = fmt::format("{} could be set better", counted(std::ssize(steps), "environment variable")),
            .advice = join(steps, "; ") + ".",
            .is_minor = !any_is_set}},
          cases};
}

}  // namespace

std::vector<Rule> setup_rules() {
  return {{.id = "config.environment",
           .trigger = "A variable that slows logging, caching, allocation or launching is set badly",
           .platform = kAscend,
           .check = check_environment,
           .saves_no_time = true}};
}

}  // namespace opscope
