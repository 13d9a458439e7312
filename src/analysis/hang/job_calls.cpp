#include "analysis/hang/job_calls.h"

#include "base/numbers.h"
#include "base/text.h"

namespace opscope {
namespace {

std::vector<int64_t> ranks_in(std::string_view text) {
  std::vector<int64_t> ranks;
  if (text.size() < 2) return ranks;
  for (const std::string_view item : split(text.substr(1, text.size() - 2), ',')) {
    if (const std::optional<int64_t> rank = parse_integer(trim(item)); rank >= 0 && rank < INT32_MAX)
      ranks.push_back(*rank);
  }
  return ranks;
}

}  // namespace

std::optional<RankDump> rank_dump_of(const Profile& profile) {
  if (!profile.flight_record) return std::nullopt;
  RankDump dump{.rank = profile.rank, .record = *profile.flight_record};
  dump.strings.reserve(profile.strings.size());
  for (uint32_t id = 0; id < profile.strings.size(); ++id) dump.strings.emplace_back(profile.strings[StringId{id}]);
  return dump;
}

std::optional<int64_t> RankHistory::reached(StringId group) const {
  if (const auto found = progress.find(group); found != progress.end()) return found->second.last;
  return record.lacks_older_calls || record.calls.empty() ? std::nullopt : std::optional<int64_t>(-1);
}

void JobCalls::add(RankDump dump) {
  std::vector<StringId> ids;
  ids.reserve(dump.strings.size());
  for (const std::string& text : dump.strings) ids.push_back(strings.intern(text));
  RankHistory& own = dumps[dump.rank] = {.record = std::move(dump.record)};
  ranks.insert(dump.rank);
  for (const FlightGroup& listed : std::exchange(own.record.groups, {})) {
    CallGroup& group = groups[ids[index_of(listed.name)]];
    if (group.description == StringId::kEmpty) group.description = ids[index_of(listed.description)];
    if (group.listed.empty()) group.listed = ranks_in(dump.strings[index_of(listed.members)]);
    group.has_all_ranks |= listed.has_all_ranks;
  }
  std::set<StringId> called;
  for (size_t index = 0; index < own.record.calls.size(); ++index) {
    FlightCall& call = own.record.calls[index];
    for (StringId* id : {&call.group, &call.operation, &call.sizes, &call.types, &call.stack}) *id = ids[index_of(*id)];
    const bool is_unfinished = call.state == CallState::kUnfinished;
    if (is_unfinished && !own.head) own.head = index;
    called.insert(call.group);
    if (call.is_between_pair) continue;
    GroupProgress& progress = own.progress.try_emplace(call.group, GroupProgress{call.sequence}).first->second;
    progress.last = std::max(progress.last, call.sequence);
    if (is_unfinished && !progress.first_unfinished) progress.first_unfinished = call.sequence;
  }
  for (const StringId group : called) groups[group].members.insert(dump.rank);
}

void JobCalls::settle_members() {
  for (auto& [name, group] : groups) {
    group.members.insert(group.listed.begin(), group.listed.end());
    ranks.insert(group.listed.begin(), group.listed.end());
  }
  // Ranks count from 0 without gaps. Where most would be missing, the numbers in the names are something else.
  if (!ranks.empty() && *ranks.rbegin() < 2 * std::ssize(ranks)) {
    for (int64_t rank = *ranks.rbegin(); rank >= 0; --rank) ranks.insert(rank);
  }
  for (auto& [name, group] : groups) {
    if (group.has_all_ranks) group.members = ranks;
  }
}

const RankHistory* JobCalls::dump_of(int64_t rank) const {
  const auto found = dumps.find(rank);
  return found == dumps.end() ? nullptr : &found->second;
}

std::optional<int64_t> JobCalls::peer_of(const FlightCall& call) const {
  const CallGroup& group = groups.at(call.group);
  if (call.peer < 0) return std::nullopt;
  if (call.peer < std::ssize(group.listed)) return group.listed[call.peer];
  return group.has_all_ranks && ranks.contains(call.peer) ? std::optional<int64_t>(call.peer) : std::nullopt;
}

}  // namespace opscope
