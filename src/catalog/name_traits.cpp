#include "catalog/name_traits.h"

#include <algorithm>
#include <vector>

#include "catalog/name_patterns.h"

namespace opscope {
namespace {

// See NamePatterns for the patterns.
struct TraitRow {
  NameTrait trait;
  std::string_view patterns;
  std::string_view unless;
};

constexpr TraitRow kTraitRows[] = {
    {NameTrait::kDrawsRandomNumbers, "^rand|dropout|bernoulli|normal|uniform|gaussian|exponential", "normaliz"},
    {NameTrait::kClamps, "^relu$|^clip$"},
    {NameTrait::kCastsTensor, "^aten::to$|^aten::_to_copy$"},
    {NameTrait::kMakesLikeTensor, "_like"},
    {NameTrait::kStartsOptimizerState, "_init_group"},
    {NameTrait::kWrapsModuleCall, "call_impl$"},
    {NameTrait::kIsInModuleBase, "module.py("},
    {NameTrait::kIsInContainer, "container.py("},
};

}  // namespace

bool has_trait(std::string_view name, NameTrait trait) {
  static const std::vector<NamePatterns> kPatterns = [] {
    std::vector<NamePatterns> all;
    for (const TraitRow& row : kTraitRows) {
      const TraitRow exception_first[] = {{.patterns = row.unless}, row};
      all.emplace_back(exception_first);
    }
    return all;
  }();
  return kPatterns[std::ranges::find(kTraitRows, trait, &TraitRow::trait) - kTraitRows].first_row(name) == 1;
}

}  // namespace opscope
