#include "catalog/collectives.h"

#include <string>

#include "catalog/name_patterns.h"

namespace opscope {
namespace {

// The first row that fits a name without its underscores decides.
constexpr struct {
  std::string_view patterns;
  std::string_view operation;
} kCollectiveRows[] = {
    {"allreduce|crossdevicereduce|quickreduce", "allreduce"},
    {"reducescatter", "reducescatter"},
    {"allgather", "allgather"},
    {"alltoall", "alltoall"},
    {"sendrecv", "sendrecv"},
    {"broadcast", "broadcast"},
    {"barrier", "barrier"},
    {"reduce", "reduce"},
    {"gather", "gather"},
    {"scatter", "scatter"},
    {"send", "send"},
    {"recv|receive", "recv"},
};

}  // namespace

std::string_view collective_operation_in(std::string_view name) {
  std::string word(name.substr(0, name.find('(')));
  std::erase_if(word, [](char c) { return c == '_' || c == '-'; });
  const auto* row = first_match<kCollectiveRows>(word);
  return row == nullptr ? "" : row->operation;
}

bool is_between_pair(std::string_view operation) {
  return operation == "send" || operation == "recv" || operation == "sendrecv";
}

bool is_sized_by_output(std::string_view operation) { return operation == "allgather" || operation == "gather"; }

double bus_factor(std::string_view operation, double members) {
  if (members < 2) return 0;
  const double from_others = (members - 1) / members;
  if (operation == "allreduce") return 2 * from_others;
  const bool keeps_own_part = is_sized_by_output(operation) || operation == "alltoall" ||
                              operation == "reducescatter" || operation == "scatter";
  return keeps_own_part ? from_others : 1;
}

GroupPurpose group_purpose(std::string_view role) {
  if (role.starts_with("pp") || contains(lower(role), "pipe")) return GroupPurpose::kPipeline;
  return role.starts_with("cp") ? GroupPurpose::kContext : GroupPurpose::kOther;
}

}  // namespace opscope
