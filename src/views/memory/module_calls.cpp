#include "views/memory/module_calls.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "analysis/scope/sources.h"
#include "base/text.h"
#include "catalog/name_traits.h"
#include "views/memory/owners.h"

namespace opscope {
namespace {

class CallFinder {
 public:
  CallFinder(const Profile& profile, const MemorySpace& space)
      : profile_(profile), space_(space), frames_(profile.timeline) {}

  void add(size_t index) {
    const Allocation& block = space_.allocations[index];
    block.stack != StringId::kEmpty ? add_by_stack(index, block.stack) : add_by_frame(index, frames_.frame_of(block));
  }
  std::vector<ModuleCalls> finish() && { return std::move(found_); }

 private:
  size_t id_of(const std::string& label, const std::string& source) {
    const auto known = ids_.try_emplace(label + source, found_.size());
    if (known.second) found_.push_back({label, source});
    open_spans_.resize(found_.size(), kNoSpan);
    return known.first->second;
  }

  void add_by_frame(size_t index, SpanId frame) {
    const Spans& spans = profile_.timeline.spans;
    std::map<size_t, SpanId> outermost;
    for (; frame != kNoSpan; frame = spans.parent[frame]) {
      if (spans.kind[frame] != SpanKind::kModule) continue;
      const auto known = by_name_.try_emplace(spans.name[frame]);
      if (known.second) {
        std::string_view name = profile_.name_of(frame);
        const size_t number = name.find_last_not_of("0123456789");
        if (number != name.npos && number + 1 < name.size() && name[number] == '_') name = name.substr(0, number);
        known.first->second = id_of(fmt::format("each {}", name), "");
      }
      outermost[known.first->second] = frame;
    }
    for (const auto& [id, call] : outermost) {
      if (std::exchange(open_spans_[id], call) != call) found_[id].calls.push_back({index, index});
      found_[id].calls.back().last = index;
    }
  }

  // A stack does not show where one call ends and the next from that line begins, except that it starts over.
  void add_by_stack(size_t index, StringId stack) {
    const auto known = by_stack_.try_emplace(stack);
    if (known.second) known.first->second = call_sites(profile_.strings[stack]);
    for (const size_t id : known.first->second) {
      std::vector<ModuleCalls::Call>& calls = found_[id].calls;
      const bool goes_on = !calls.empty() && calls.back().last + 1 == index &&
                           (space_.allocations[calls.back().first].stack != stack ||
                            space_.allocations[calls.back().last].stack == stack);
      if (!goes_on) calls.push_back({index, index});
      calls.back().last = index;
    }
  }

  std::vector<size_t> call_sites(std::string_view stack) {
    std::vector<size_t> ids;
    bool is_in_call = false;
    for (const std::string_view frame : split(stack, '\n')) {
      const bool is_wrapper =
          has_trait(frame, NameTrait::kWrapsModuleCall) || (is_in_call && has_trait(frame, NameTrait::kIsInModuleBase));
      if (std::exchange(is_in_call, is_wrapper) && !is_wrapper) {
        const std::string source = place_of_stack(stack.substr(frame.data() - stack.data())).text();
        const std::string_view what =
            has_trait(frame, NameTrait::kIsInContainer) ? "each layer of the Sequential" : "the module";
        if (!source.empty()) ids.push_back(id_of(fmt::format("{} called at {}", what, short_source(source)), source));
      }
    }
    std::ranges::sort(ids);
    ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
    return ids;
  }

  const Profile& profile_;
  const MemorySpace& space_;
  BlockFrames frames_;
  std::vector<ModuleCalls> found_;
  std::vector<SpanId> open_spans_;  // As `found_`.
  std::map<std::string, size_t> ids_;
  absl::flat_hash_map<StringId, size_t> by_name_;
  absl::flat_hash_map<StringId, std::vector<size_t>> by_stack_;
};

}  // namespace

std::vector<ModuleCalls> find_module_calls(const Profile& profile, const MemorySpace& space, const BlockParts& parts) {
  CallFinder finder(profile, space);
  for (size_t index = 0; index < space.allocations.size(); ++index) {
    if (parts.stage_of(index) == Stage::kForward) finder.add(index);
  }
  return std::move(finder).finish();
}

}  // namespace opscope
