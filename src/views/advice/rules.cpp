#include "views/advice/rules.h"

namespace opscope {

const std::vector<Rule>& all_rules() {
  static const std::vector<Rule> kRules = [] {
    std::vector<Rule> rules;
    for (const auto part : {code_rules, model_rules, serving_rules, host_rules, stall_rules, launch_rules, fusion_rules,
                            kernel_rules, pipe_rules, communication_rules, cluster_rules, memory_rules, setup_rules,
                            counter_rules, ge_rules, npu_rules}) {
      for (Rule& rule : part()) rules.push_back(std::move(rule));
    }
    return rules;
  }();
  return kRules;
}

}  // namespace opscope
