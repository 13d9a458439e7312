// A kernel that runs once in each layer cuts the sequence into pieces that are alike. Of all such cuts, the one with
// most pieces is taken, and moved back to where the repeats begin.

#include "analysis/structure/repeated_blocks.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <map>

namespace opscope {
namespace {

using ItemList = std::span<const SequenceItem>;
using Blocks = std::vector<ItemRange>;
using SortedNames = std::vector<StringId>;

constexpr int64_t kProductsOfALayer = 4;

ItemList items_of(ItemList items, ItemRange range) { return items.subspan(range.first, range.last - range.first); }

SortedNames sorted_names(ItemList items) {
  SortedNames names(items.size());
  std::ranges::transform(items, names.begin(), &SequenceItem::name);
  std::ranges::sort(names);
  return names;
}

// What the two have in common, as a share of their mean length.
double likeness(const SortedNames& a, const SortedNames& b) {
  SortedNames common;
  std::ranges::set_intersection(a, b, std::back_inserter(common));
  return a.empty() ? 0 : 2.0 * common.size() / (a.size() + b.size());
}

bool attends(ItemList items) {
  return std::ranges::any_of(items, [](const SequenceItem& one) {
    return one.meaning->family == Family::kAttention || one.meaning->op == "softmax";
  });
}

// Variants of one kernel count as the same, as where the first layer's norm has no residual to add.
bool play_same_part(const SequenceItem& a, const SequenceItem& b) {
  return a.name == b.name || (a.meaning->family == Family::kNorm && b.meaning->family == Family::kNorm);
}

// How far all cuts can move back and still have the same item after them. A residual's add ends a layer.
size_t way_back(ItemList items, const std::vector<size_t>& cuts) {
  size_t shortest = SIZE_MAX, back = 0;
  for (size_t index = 1; index < cuts.size(); ++index) shortest = std::min(shortest, cuts[index] - cuts[index - 1]);
  const auto agrees = [&](size_t cut) { return play_same_part(items[cut - back - 1], items[cuts[0] - back - 1]); };
  while (back < cuts[0] && back + 1 < shortest && 4 * std::ranges::count_if(cuts, agrees) > 3 * std::ssize(cuts))
    ++back;
  while (back > 0 && items[cuts[0] - back].meaning->op == "add") --back;
  return back;
}

int64_t products_in(ItemList items) {
  return std::ranges::count_if(items, [](const SequenceItem& one) { return is_matrix_family(one.meaning->family); });
}

// Parts of a layer share their norms, adds and products, and so can pass for kinds of layer. Where some pieces attend,
// one that does not is a layer only if it has the products of both a mixer and a feed-forward part, as in a hybrid
// model.
bool are_parts_of_layers(ItemList items, const Blocks& blocks) {
  const auto block_attends = [&](ItemRange block) { return attends(items_of(items, block)); };
  const auto is_part = [&](ItemRange block) {
    return !block_attends(block) && products_in(items_of(items, block)) < kProductsOfALayer;
  };
  return std::ranges::any_of(blocks, block_attends) && std::ranges::any_of(blocks, is_part);
}

// Blocks are of one build if they hold as many items of each family, as layers with two kinds of attention do.
size_t most_of_one_build(ItemList items, const Blocks& blocks) {
  std::map<std::vector<Family>, size_t> builds;
  size_t most = 0;
  for (const ItemRange block : blocks) {
    std::vector<Family> families;
    for (const SequenceItem& item : items_of(items, block)) families.push_back(item.meaning->family);
    std::ranges::sort(families);
    most = std::max(most, ++builds[families]);
  }
  return most;
}

// Without attention to mark each layer, a kernel also recurs in networks whose parts differ, such as a ResNet's stages
// or a recommender's two stacks, and in a loop over a whole model. So such blocks must be of one build, follow each
// other closely, and hold most of the products. Many products with no head or loss after them are a whole model.
bool are_plain_layers(ItemList items, const Blocks& blocks, ItemList example) {
  constexpr size_t kLongest = 3;    // Times the example.
  constexpr size_t kMostKinds = 3;  // Two that alternate, and a first layer that differs.
  Blocks plain;
  std::map<SortedNames, size_t> kinds;
  for (const ItemRange block : blocks) {
    if (block.last - block.first > kLongest * example.size()) return false;
    if (attends(items_of(items, block))) continue;
    plain.push_back(block);
    ++kinds[sorted_names(items_of(items, block))];
  }
  if (kinds.size() > kMostKinds) return false;
  const bool has_head = blocks.back().last < items.size();
  return 4 * most_of_one_build(items, plain) >= 3 * plain.size() &&
         2 * products_in(items_of(items, {blocks.front().first, blocks.back().last})) >= products_in(items) &&
         (has_head || products_in(example) <= kProductsOfALayer);
}

// Empty unless the pieces between the cuts, at every `stride`th call of one name, are layers.
Blocks blocks_at(ItemList items, const std::vector<size_t>& cuts, size_t stride, bool has_products) {
  const size_t back = way_back(items, cuts);
  Blocks blocks;
  std::vector<SortedNames> contents;
  std::map<SortedNames, size_t> kinds;
  for (size_t index = 0; index + 1 < cuts.size(); ++index) {
    blocks.push_back({cuts[index] - back, cuts[index + 1] - back});
    ++kinds[contents.emplace_back(sorted_names(items_of(items, blocks.back())))];
  }
  const SortedNames typical = std::ranges::max_element(kinds, {}, [](const auto& kind) { return kind.second; })->first;
  if (typical.front() == typical.back()) return {};
  // Cuts at every third of a layer's four products drift through the layers, and give pieces of several builds.
  if (stride > 1 && 4 * most_of_one_build(items, blocks) < 3 * blocks.size()) return {};

  // No cut ends the last layer, so it is as long as the kind that it is most like.
  constexpr size_t kMostKinds = 16;
  double best = 0;
  ItemRange last{cuts.back() - back, 0};
  size_t tried = 0;
  for (const auto& [kind, count] : kinds) {
    if ((count == 1 && kind != typical && kinds.size() > 2) || ++tried > kMostKinds) continue;
    const size_t end = std::min(last.first + kind.size(), items.size());
    const double fit = likeness(sorted_names(items_of(items, {last.first, end})), kind);
    if (fit > best) std::tie(best, last.last) = std::pair(fit, end);
  }
  if (best >= 0.75) {
    blocks.push_back(last);
    contents.push_back(sorted_names(items_of(items, last)));
  }

  const ItemList example = items_of(items, blocks[std::ranges::find(contents, typical) - contents.begin()]);
  // Attention tells a layer by itself: the first ones of a mixture of experts may be dense, and yet attend as the rest
  // do.
  const double least_likeness = attends(example) ? 0.5 : 0.7;
  const auto is_alike = [&](const SortedNames& names) { return likeness(names, typical) >= least_likeness; };
  if (10 * std::ranges::count_if(contents, is_alike) < 7 * std::ssize(contents)) return {};
  if (are_parts_of_layers(items, blocks) || (has_products && products_in(example) == 0)) return {};
  const auto is_layer = [&](ItemRange block) {
    const ItemList own = items_of(items, block);
    return (attends(example) && attends(own)) || is_alike(sorted_names(own));
  };
  while (!blocks.empty() && !is_layer(blocks.back())) blocks.pop_back();
  blocks.erase(blocks.begin(), std::ranges::find_if(blocks, is_layer));
  const bool are_two_twins = blocks.size() == 2 && best == 1 && typical.size() >= 4;
  if (blocks.size() < 3 && !are_two_twins) return {};
  return attends(example) || are_plain_layers(items, blocks, example) ? blocks : Blocks();
}

Blocks blocks_of_one_pass(ItemList items) {
  constexpr size_t kMostCounts = 24, kTriesForACount = 3, kMostInALayer = 4;
  absl::flat_hash_map<StringId, std::vector<size_t>> places;
  for (size_t index = 0; index < items.size(); ++index) places[items[index].name].push_back(index);
  std::map<size_t, std::map<size_t, const std::vector<size_t>*>, std::greater<>> by_count;  // And then by first place.
  for (const auto& name : places) {
    if (name.second.size() > 1) by_count[name.second.size()][name.second.front()] = &name.second;
  }
  const bool has_products = products_in(items) > 0;
  std::vector<Blocks> candidates;
  size_t counts = 0, widest = 0;
  for (const auto& alike : by_count) {
    if (++counts > kMostCounts) break;
    size_t tries = 0;
    for (const auto& name : alike.second) {
      if (++tries > kTriesForACount) break;
      for (size_t stride = 1; stride <= kMostInALayer && 2 * stride <= alike.first; ++stride) {
        std::vector<size_t> cuts;
        for (size_t index = 0; index < alike.first; index += stride) cuts.push_back((*name.second)[index]);
        Blocks blocks = blocks_at(items, cuts, stride, has_products);
        if (blocks.empty()) continue;
        widest = std::max(widest, blocks.back().last - blocks.front().first);
        candidates.push_back(std::move(blocks));
        break;
      }
    }
  }
  // A short run of repeats, such as a few copies, is not the model.
  std::erase_if(candidates, [&](const Blocks& one) {
    const size_t width = one.back().last - one.front().first;
    return 10 * width < 7 * widest || 5 * width < items.size();
  });
  if (candidates.empty()) return {};
  return std::ranges::min(candidates, {},
                          [](const Blocks& one) { return std::pair(-std::ssize(one), one.front().first); });
}

}  // namespace

std::vector<Blocks> repeated_blocks(ItemList items) {
  const Blocks whole = blocks_of_one_pass(items);
  if (whole.empty()) return {};

  // Where what follows the last layer also runs between layers, the items are several passes.
  absl::flat_hash_map<StringId, std::vector<size_t>> inside;
  for (size_t index = whole.front().first; index < whole.back().last; ++index)
    inside[items[index].name].push_back(index);
  absl::flat_hash_set<size_t> tried;
  for (const ItemList outside : {items.subspan(whole.back().last), items.first(whole.front().first)}) {
    for (const SequenceItem& item : outside) {
      const auto found = inside.find(item.name);
      if (found == inside.end() || 2 * (found->second.size() + 1) > whole.size() ||
          !tried.insert(found->second.size()).second)
        continue;
      std::vector<size_t> ends = found->second;
      ends.push_back(items.size());
      std::vector<Blocks> passes;
      size_t first = 0;
      for (const size_t end : ends) {
        Blocks pass = blocks_of_one_pass(items.subspan(first, end - first));
        if (pass.empty() || (!passes.empty() && pass.size() != passes.front().size())) break;
        for (ItemRange& block : pass) block = {block.first + first, block.last + first};
        passes.push_back(std::move(pass));
        first = end;
      }
      if (passes.size() == ends.size()) return passes;
    }
  }
  return {whole};
}

}  // namespace opscope
