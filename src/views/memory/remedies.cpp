#include "views/memory/remedies.h"

#include <absl/container/flat_hash_set.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include <absl/container/flat_hash_map.h>
#include "catalog/name_traits.h"
#include "views/memory/level_replay.h"
#include "views/memory/module_calls.h"

namespace opscope {
namespace {

using Savings = std::vector<LevelReplay::Saving>;

class RemedyPricer {
 public:
  explicit RemedyPricer(const RemedyQuestion& question)
      : asked_(question),
        profile_(question.scope.profile()),
        blocks_(question.space.allocations),
        parts_(question.parts),
        replay_(question.space, selected_windows(question.scope), question.refusal),
        peak_(replay_.peak_with({})),
        moment_(question.refusal != nullptr ? question.refusal->time
                                            : question.use.most.time + memory_origin(profile_, question.space)) {}

  std::vector<Remedy> price() && {
    recompute();
    drop_graph();
    halve_batch();
    shard_optimizer();
    free_outputs_early();
    free_gradients_early();
    expand_segments();
    std::erase_if(remedies_, [&](const Remedy& one) { return one.saves <= peak_ / 100; });
    std::ranges::stable_sort(remedies_, std::greater<>(), &Remedy::saves);
    return std::move(remedies_);
  }

 private:
  Remedy priced(std::string_view name, std::string action, std::string source, const Savings& savings) {
    const int64_t after = savings.empty() ? peak_ : replay_.peak_with(savings);
    return {name, std::move(action), std::move(source), peak_ - after, after};
  }

  LevelReplay::Saving whole_life(size_t block, int64_t bytes) const {
    return {replay_.from(block), replay_.until(block), bytes};
  }
  bool is_alive_then(size_t block) const {
    return blocks_[block].allocated_at <= moment_ && end_of_life(blocks_[block]) > moment_;
  }

  // What a call keeps for its backward pass goes when it returns, and comes back when that pass reaches it.
  void add_recomputed_call(ModuleCalls::Call call, Savings& savings) const {
    constexpr size_t kNearby = 64;
    if (call.last + 1 == blocks_.size()) return;
    const size_t returned = replay_.from(call.last + 1);
    size_t output = call.last;
    while (output > call.first && replay_.until(output) < returned) --output;
    const Interval* pass = window_after(parts_.passes(), blocks_[call.last].allocated_at);
    std::vector<size_t> kept;
    size_t first_free = replay_.size();
    for (size_t block = call.first; block < output; ++block) {
      const bool is_saved = pass == nullptr || blocks_[block].freed_at == kUnknown
                                ? replay_.until(block) > returned && (pass == nullptr || asked_.refusal != nullptr)
                                : window_at(parts_.passes(), blocks_[block].freed_at) != nullptr;
      if (parts_[block] != MemoryPart::kActivations || !is_saved) continue;
      kept.push_back(block);
      first_free = std::min(first_free, replay_.until(block));
    }
    if (kept.empty()) return;
    // The backward pass reaches the call once it is done with what ran next.
    size_t reached = pass == nullptr ? first_free : replay_.level_from(pass->start);
    for (size_t block = output; block < std::min(call.last + kNearby, blocks_.size()); ++block) {
      if (parts_[block] != MemoryPart::kActivations) continue;
      if (replay_.until(block) < first_free) reached = std::max(reached, replay_.until(block));
      if (replay_.until(block) == replay_.size() && first_free == replay_.size()) reached = first_free;
    }
    for (const size_t block : kept) savings.push_back({returned, std::min(reached, first_free), blocks_[block].bytes});
    savings.push_back({replay_.until(output), reached, -blocks_[output].bytes});
  }

  void recompute() {
    constexpr size_t kMostTried = 8, kMostListed = 3;
    if (parts_.passes().empty() && asked_.refusal == nullptr) return;
    std::vector<int64_t> held_before = {0};
    for (size_t block = 0; block < blocks_.size(); ++block) {
      const bool counts = parts_[block] == MemoryPart::kActivations && is_alive_then(block);
      held_before.push_back(held_before.back() + (counts ? blocks_[block].bytes : 0));
    }
    const std::vector<ModuleCalls> modules = find_module_calls(profile_, asked_.space, parts_);
    std::vector<std::pair<int64_t, size_t>> by_held;
    for (size_t index = 0; index < modules.size(); ++index) {
      int64_t held = 0;
      for (const ModuleCalls::Call call : modules[index].calls)
        held += held_before[call.last + 1] - held_before[call.first];
      if (held > 0) by_held.emplace_back(-held, index);
    }
    std::ranges::sort(by_held);
    by_held.resize(std::min(by_held.size(), kMostTried));
    std::vector<Remedy> tried;
    for (const auto& [held, index] : by_held) {
      Savings savings;
      for (const ModuleCalls::Call call : modules[index].calls) add_recomputed_call(call, savings);
      tried.push_back(
          priced("recompute", fmt::format("Checkpoint {}", modules[index].label), modules[index].source, savings));
    }
    std::ranges::stable_sort(tried, std::greater<>(), &Remedy::saves);
    tried.resize(std::min(tried.size(), kMostListed));
    remedies_.insert(remedies_.end(), tried.begin(), tried.end());
  }

  // Without autograd nearly all that a forward pass makes is gone at once. Only caches and outputs stay.
  void drop_graph() {
    constexpr size_t kBriefLife = 8;  // In allocations.
    if (!parts_.passes().empty() || asked_.refusal != nullptr) return;
    Savings savings;
    size_t made = 0;
    for (size_t block = 0; block + kBriefLife < blocks_.size(); ++block) {
      if (parts_.stage_of(block) != Stage::kForward) continue;
      ++made;
      if (parts_[block] == MemoryPart::kActivations)
        savings.push_back({replay_.from(block + kBriefLife), replay_.until(block), blocks_[block].bytes});
    }
    if (4 * savings.size() > made)
      remedies_.push_back(priced("no-grad", "If no backward pass follows, use torch.no_grad()", "", savings));
  }

  bool is_cast(const Allocation& block) {
    const auto names_cast = [&](StringId name) {
      const auto known = casts_.try_emplace(name);
      if (known.second) known.first->second = has_trait(profile_.strings[name], NameTrait::kCastsTensor);
      return known.first->second;
    };
    const Spans& spans = profile_.timeline.spans;
    for (SpanId span = block.allocated_by; span != kNoSpan; span = spans.parent[span]) {
      if (names_cast(spans.name[span])) return true;
    }
    return block.allocated_by == kNoSpan && names_cast(block.owner_name);
  }

  // Passes also make blocks that go by the weights: autocast's copies, and gradients that are added to earlier ones.
  void halve_batch() {
    absl::flat_hash_set<int64_t> weights;
    std::vector<int64_t> new_gradients(parts_.passes().size());
    const auto pass_of = [&](size_t block) {
      return window_at(parts_.passes(), blocks_[block].allocated_at) - parts_.passes().data();
    };
    for (size_t block = 0; block < blocks_.size(); ++block) {
      if (parts_[block] <= MemoryPart::kGradients) weights.insert(blocks_[block].bytes);
      if (parts_[block] == MemoryPart::kGradients && parts_.stage_of(block) == Stage::kBackward)
        ++new_gradients[pass_of(block)];
    }
    Savings savings;
    for (size_t block = 0; block < blocks_.size(); ++block) {
      const Stage stage = parts_.stage_of(block);
      const int64_t bytes = blocks_[block].bytes;
      const bool is_of_pass = parts_[block] == MemoryPart::kActivations ||
                              (parts_[block] == MemoryPart::kTemporaries && stage < Stage::kOptimizer);
      const bool is_added = stage == Stage::kBackward && new_gradients[pass_of(block)] == 0 && weights.contains(bytes);
      if (is_of_pass && !is_added && !(weights.contains(2 * bytes) && is_cast(blocks_[block])))
        savings.push_back(whole_life(block, bytes / 2));
    }
    const bool fails_in_pass =
        window_at(parts_.passes(), moment_) != nullptr || window_at(parts_.forward_time(), moment_) != nullptr;
    if (asked_.refusal != nullptr && fails_in_pass && !savings.empty() && !weights.contains(asked_.refusal->bytes))
      savings.push_back({0, replay_.size(), asked_.refusal->bytes / 2});
    remedies_.push_back(priced("halve-batch", "Halve the batch", "", savings));
  }

  void shard_optimizer() {
    constexpr int64_t kUsualRanks = 8;
    const int64_t ranks = asked_.ranks > 1 ? asked_.ranks : kUsualRanks;
    Savings savings;
    for (size_t block = 0; block < blocks_.size(); ++block) {
      if (parts_[block] == MemoryPart::kOptimizerState)
        savings.push_back(whole_life(block, blocks_[block].bytes - blocks_[block].bytes / ranks));
    }
    remedies_.push_back(priced("shard-optimizer",
                               fmt::format("Shard the optimizer's state over {} ranks{}", ranks,
                                           asked_.ranks > 1 ? ", unless it already is" : ""),
                               "", savings));
  }

  void free_outputs_early() {
    struct Held {
      int64_t then = 0;
      Savings savings;
    };
    std::map<std::pair<std::string_view, std::string_view>, Held> by_origin;
    for (size_t block = 0; block < blocks_.size(); ++block) {
      const Allocation& one = blocks_[block];
      if (parts_[block] != MemoryPart::kActivations || parts_.stage_of(block) != Stage::kForward) continue;
      const Interval* pass = window_after(parts_.passes(), one.allocated_at);
      if (pass == nullptr || end_of_life(one) < pass->end || window_at(parts_.passes(), end_of_life(one)) != nullptr)
        continue;
      Held& held = by_origin[{asked_.owners.source(one), asked_.owners.allocator(one)}];
      held.then += is_alive_then(block) && pass->end <= moment_ ? one.bytes : 0;
      held.savings.push_back({replay_.level_from(pass->end), replay_.until(block), one.bytes});
    }
    const auto most = std::ranges::max_element(by_origin, {}, [](const auto& one) { return one.second.then; });
    if (most == by_origin.end() || most->second.then == 0) return;
    const std::string source(most->first.first);
    remedies_.push_back(priced("free-early",
                               fmt::format("After the backward pass, `del` what {} made{}", most->first.second,
                                           source.empty() ? "" : fmt::format(" at {}", short_source(source))),
                               source, most->second.savings));
  }

  // Gradients that were applied, and are dropped only after the next forward pass.
  void free_gradients_early() {
    Savings savings;
    for (size_t block = 0; block < blocks_.size(); ++block) {
      const Allocation& one = blocks_[block];
      if (parts_[block] != MemoryPart::kGradients || one.freed_at == kUnknown) continue;
      const Interval* update = window_after(parts_.updates(), one.allocated_at);
      if (update == nullptr) continue;
      const Interval* forward =
          window_after(parts_.forward_time(), one.allocated_at == kUnknown ? kUnknown : update->start);
      const Interval* pass = forward == nullptr ? nullptr : window_after(parts_.passes(), forward->start);
      if (pass != nullptr && one.freed_at < pass->start)
        savings.push_back({replay_.level_from(forward->start), replay_.until(block), one.bytes});
    }
    remedies_.push_back(priced("free-early", "Call zero_grad() before the forward pass, not after it", "", savings));
  }

  void expand_segments() {
    const Refusal* refusal = asked_.refusal;
    const int64_t reserved = refusal != nullptr ? refusal->reserved : asked_.use.most.reserved;
    const bool is_pytorch = profile_.framework.starts_with("PyTorch");
    if (!is_pytorch || !asked_.space.device || asked_.space.has_expandable_segments || reserved == kUnknown) return;
    remedies_.push_back({"expandable-segments", "Set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True", "",
                         reserved - (refusal != nullptr ? refusal->allocated : peak_), peak_, true});
  }

  const RemedyQuestion& asked_;
  const Profile& profile_;
  const std::vector<Allocation>& blocks_;
  const BlockParts& parts_;
  LevelReplay replay_;
  int64_t peak_;
  Nanos moment_;
  std::vector<Remedy> remedies_;
  absl::flat_hash_map<StringId, bool> casts_;  // By name.
};

}  // namespace

std::vector<Remedy> price_remedies(const RemedyQuestion& question) { return RemedyPricer(question).price(); }

}  // namespace opscope
