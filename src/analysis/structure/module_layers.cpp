#include "analysis/structure/module_layers.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"

namespace opscope {
namespace {

// The path itself first.
std::vector<std::string> enclosing_paths(const ModuleMap& modules, std::string path) {
  constexpr size_t kDeepest = 64;
  std::vector<std::string> paths;
  while (!path.empty() && paths.size() < kDeepest) {
    paths.push_back(path);
    const auto caller = modules.callers.find(path);
    path = caller != modules.callers.end() ? caller->second : path.substr(0, contains(path, "/") ? path.rfind('/') : 0);
  }
  return paths;
}

// "Net_0/Block_3" is a "Block_", and "blocks.3" a "blocks.".
std::string class_of_path(std::string_view path) {
  std::string name(path.substr(path.rfind('/') + 1));
  std::erase_if(name, is_digit);
  return name;
}

struct ModuleClass {
  std::set<std::string> instances;  // The outermost ones.
  std::set<std::string> parents;
  Nanos time = 0;
  bool holds_modules = false;
  size_t depth = SIZE_MAX;
};

}  // namespace

std::vector<std::string> layers_among_modules(const ModuleMap& modules, const std::vector<Nanos>& times) {
  std::map<std::string, ModuleClass> classes;
  Nanos total = 0;
  for (size_t index = 1; index < modules.paths.size(); ++index) {
    if (times[index] == 0) continue;
    total += times[index];
    const std::vector<std::string> paths = enclosing_paths(modules, modules.paths[index]);
    std::set<std::string> seen;
    for (size_t level = paths.size(); level-- > 0;) {
      if (!seen.insert(class_of_path(paths[level])).second) continue;
      ModuleClass& one = classes[class_of_path(paths[level])];
      one.instances.insert(paths[level]);
      one.parents.insert(level + 1 < paths.size() ? paths[level + 1] : "");
      one.time += times[index];
      one.holds_modules |= level > 0;
      one.depth = std::min(one.depth, paths.size() - level);
    }
  }
  std::erase_if(classes, [](const auto& one) { return !one.second.holds_modules; });

  // A few stages or stacks of one class give way to the many blocks that they hold.
  constexpr size_t kFewStages = 4;
  const ModuleClass* chosen = nullptr;
  std::vector<const ModuleClass*> repeated;
  for (const auto& one : classes) {
    if (one.second.instances.size() > 1) repeated.push_back(&one.second);
  }
  std::ranges::sort(repeated, {}, [](const ModuleClass* one) { return std::pair(-one->time, one->depth); });
  for (const ModuleClass* one : repeated) {
    if (chosen == nullptr ||
        (chosen->instances.size() <= kFewStages && one->instances.size() > 2 * chosen->instances.size() &&
         10 * one->time >= 9 * chosen->time))
      chosen = one;
  }
  if (chosen == nullptr) return {};

  std::set<std::string> layers = chosen->instances;
  Nanos covered = chosen->time;
  for (const auto& [name, one] : classes) {
    const std::string word = lower(name);
    if (&one == chosen || one.parents != chosen->parents || !(word.ends_with("layer_") || word.ends_with("block_")))
      continue;
    layers.insert(one.instances.begin(), one.instances.end());
    covered += one.time;
  }
  if (4 * covered < total) return {};

  std::vector<std::string> of_path(modules.paths.size());
  for (size_t index = 1; index < of_path.size(); ++index) {
    for (const std::string& path : enclosing_paths(modules, modules.paths[index])) {
      if (layers.contains(path)) of_path[index] = path;
    }
  }
  return of_path;
}

}  // namespace opscope
