#include "catalog/scopes.h"

#include <algorithm>
#include <vector>

#include "base/text.h"

namespace opscope {
namespace {

// JAX's transformations, which enclose the name of the outermost module.
constexpr std::string_view kTransformations[] = {"transpose(", "jvp(", "vmap("};
// Scopes that say how a module ran, and not which.
constexpr std::string_view kPassScopes[] = {"gradient_tape", "checkpoint", "rematted_computation"};
constexpr std::string_view kReplicaScope = "replica_";

std::string_view without_transformations(std::string_view name) {
  while (name.ends_with(')')) {
    const auto* word = std::ranges::find_if(kTransformations, [&](auto one) { return name.starts_with(one); });
    if (word == std::end(kTransformations)) break;
    name = name.substr(word->size(), name.size() - word->size() - 1);
  }
  return name;
}

bool names_a_replica(std::string_view name) {
  return name.starts_with(kReplicaScope) && std::ranges::all_of(name.substr(kReplicaScope.size()), is_digit);
}

}  // namespace

std::string module_of_scope(std::string_view scope) {
  std::vector<std::string> names;
  for (const std::string_view part : split(scope, '/')) {
    const std::string_view name = without_transformations(part);
    if (!name.empty() && !names_a_replica(name) && std::ranges::count(kPassScopes, name) == 0) names.emplace_back(name);
  }
  return join(names, "/");
}

bool is_backward_scope(std::string_view scope) {
  return contains(scope, "transpose(") || contains(scope, "gradient_tape/");
}

}  // namespace opscope
