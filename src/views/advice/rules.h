#pragma once

#include <vector>

#include "views/advice/rule.h"

namespace opscope {

// The one list of rules.
const std::vector<Rule>& all_rules();

// Its parts, each in a file of its own.
std::vector<Rule> code_rules();
std::vector<Rule> model_rules();
std::vector<Rule> serving_rules();
std::vector<Rule> host_rules();
std::vector<Rule> stall_rules();
std::vector<Rule> launch_rules();
std::vector<Rule> fusion_rules();
std::vector<Rule> kernel_rules();
std::vector<Rule> counter_rules();
std::vector<Rule> pipe_rules();
std::vector<Rule> communication_rules();
std::vector<Rule> cluster_rules();
std::vector<Rule> memory_rules();
std::vector<Rule> setup_rules();
std::vector<Rule> ge_rules();
std::vector<Rule> npu_rules();

}  // namespace opscope
