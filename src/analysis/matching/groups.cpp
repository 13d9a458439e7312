#include "analysis/matching/groups.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

namespace opscope {
namespace {

// Where calls name no group, ranks are taken for one if they send and receive alike, as those of a pipeline stage do.
std::string transfer_pattern(const RankCalls& rank) {
  constexpr size_t kLongest = 64;
  std::string pattern;
  std::optional<uint32_t> step;
  for (const RankCall& call : rank.calls) {
    const std::string& operation = rank.kind_of(call).operation;
    if (call.step == kNoStep || (operation != "send" && operation != "recv")) continue;
    if (call.step != step.value_or(call.step) || pattern.size() == kLongest) break;
    step = call.step;
    pattern += operation.front();
  }
  return pattern;
}

class GroupJoiner {
 public:
  explicit GroupJoiner(std::vector<MatchedGroup>& groups) : groups_(groups) {}

  uint32_t add(const GroupInfo& info, const std::string& pattern = "") {
    const auto found = known_.try_emplace({info.name, info.members, pattern}, groups_.size());
    if (found.second) {
      groups_.push_back({.name = info.name, .members = info.members, .has_recorded_members = !info.members.empty()});
      if (!info.members.empty()) with_members_[info.name].push_back(found.first->second);
    }
    MatchedGroup& group = groups_[found.first->second];
    if (group.role.empty()) group.role = info.role;
    group.size = std::max(group.size, info.size.value_or(0));
    return found.first->second;
  }

  // For a group whose members this rank does not record, though another may.
  uint32_t place(const GroupInfo& info, const RankCalls& rank) {
    if (!info.name.empty()) {
      for (const uint32_t group : with_members_[info.name]) {
        if (groups_[group].members.contains(rank.rank)) return group;
      }
    }
    return add(info, info.name.empty() ? transfer_pattern(rank) : "");
  }

 private:
  std::vector<MatchedGroup>& groups_;
  std::map<std::tuple<std::string, RankSet, std::string>, uint32_t> known_;
  std::map<std::string, std::vector<uint32_t>> with_members_;
};

}  // namespace

std::vector<std::vector<uint32_t>> join_groups(const std::vector<RankCalls>& ranks, std::vector<MatchedGroup>& groups) {
  GroupJoiner joiner(groups);
  for (const RankCalls& rank : ranks) {
    for (const GroupInfo& info : rank.groups) {
      if (!info.members.empty()) joiner.add(info);
    }
  }
  std::vector<std::vector<uint32_t>> joined(ranks.size());
  std::map<uint32_t, std::vector<int64_t>> seen;
  for (uint32_t profile = 0; profile < ranks.size(); ++profile) {
    const RankCalls& rank = ranks[profile];
    for (const GroupInfo& info : rank.groups) {
      joined[profile].push_back(info.members.empty() ? joiner.place(info, rank) : joiner.add(info));
      if (!groups[joined[profile].back()].has_recorded_members) seen[joined[profile].back()].push_back(rank.rank);
    }
    std::set<uint32_t> used;
    for (const CallKind& kind : rank.kinds) used.insert(joined[profile][kind.group]);
    for (const uint32_t group : used) groups[group].profiles.push_back(profile);
  }
  for (auto& [group, members] : seen) groups[group].members = RankSet::of(std::move(members));
  for (MatchedGroup& group : groups) group.size = std::max(group.size, group.members.size());
  return joined;
}

}  // namespace opscope
