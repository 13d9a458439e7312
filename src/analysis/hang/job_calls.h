#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/flight_record.h"
#include "model/profile.h"

namespace opscope {

// One rank's dump, apart from its profile. It suits base/pack.h.
struct RankDump {
  int64_t rank = 0;
  std::vector<std::string> strings;  // What the record's ids refer to.
  FlightRecord record;
};

// Nothing for a profile that is no dump.
std::optional<RankDump> rank_dump_of(const Profile& profile);

// A collective of the job: the same on all members of its group.
struct CollectiveKey {
  StringId group{};
  int64_t sequence = 0;

  auto operator<=>(const CollectiveKey&) const = default;
};
inline CollectiveKey key_of(const FlightCall& call) { return {call.group, call.sequence}; }

// How far one rank has come with the collectives of one group.
struct GroupProgress {
  int64_t last = 0;
  std::optional<int64_t> first_unfinished;
};

struct RankHistory {
  FlightRecord record;
  std::optional<size_t> head;  // Its oldest unfinished call: what it waits for.
  absl::flat_hash_map<StringId, GroupProgress> progress;

  const FlightCall* head_call() const { return head ? &record.calls[*head] : nullptr; }
  // The last collective that it entered, or -1 before the first. Nothing where those calls may have left its dump.
  std::optional<int64_t> reached(StringId group) const;
};

struct CallGroup {
  StringId description{};
  std::vector<int64_t> listed;  // In the group's own order, where a dump lists them.
  std::set<int64_t> members;    // With those that have a call in it.
  bool has_all_ranks = false;
};

// The dumps of all ranks, with one pool of strings.
struct JobCalls {
  StringPool strings;
  std::map<int64_t, RankHistory> dumps;
  std::map<StringId, CallGroup> groups;
  std::set<int64_t> ranks;  // With those that wrote no dump.

  void add(RankDump dump);
  // After the last dump.
  void settle_members();
  // Null for a rank without a dump.
  const RankHistory* dump_of(int64_t rank) const;
  // The rank at the other end of a send or a receive, where it is known.
  std::optional<int64_t> peer_of(const FlightCall& call) const;
};

}  // namespace opscope
