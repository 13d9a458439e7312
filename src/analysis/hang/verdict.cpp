#include "analysis/hang/verdict.h"

#include <algorithm>
#include <array>

#include "analysis/hang/mismatch.h"
#include "catalog/recorded_calls.h"

namespace opscope {
namespace {

class HangDiagnosis {
 public:
  explicit HangDiagnosis(const JobCalls& job) : job_(job) {
    for (const auto& [rank, calls] : job.dumps) verdict_.has_unfinished |= calls.head.has_value();
    for (const auto& [name, group] : job.groups) {
      std::vector<int64_t>& reached = reached_[name];
      for (const int64_t rank : group.members) {
        const RankHistory* calls = job.dump_of(rank);
        if (calls == nullptr || calls->record.lacks_newer_calls) continue;
        if (const std::optional<int64_t> last = calls->reached(name)) reached.push_back(*last);
      }
      std::ranges::sort(reached);
    }
  }

  HangVerdict judge() && {
    find_waits();
    note_passed_waits();
    for (SharedWait& wait : verdict_.waits) find_awaited(wait);
    verdict_.culprits = find_mismatch(job_);
    if (!verdict_.culprits.empty()) return std::move(verdict_);
    if (!verdict_.has_unfinished) blame_those_behind();
    for (const SharedWait& wait : verdict_.waits) {
      if (!wait.call->is_between_pair) blame_absent(wait);
    }
    for (const SharedWait& wait : verdict_.waits) {
      wait.call->is_between_pair ? blame_absent(wait) : blame_stuck(wait);
    }
    for (const auto& [rank, culprit] : culprits_) verdict_.culprits.push_back(culprit);
    return std::move(verdict_);
  }

 private:
  // Gloo retires a call that timed out. One that a member never entered cannot have succeeded.
  const FlightCall* call_given_up(const RankHistory& calls) const {
    if (calls.record.calls.empty() || calls.record.lacks_newer_calls) return nullptr;
    const FlightCall& last = calls.record.calls.back();
    const std::vector<int64_t>& reached = reached_.at(last.group);
    const bool lacks_member = !last.is_between_pair && !reached.empty() && reached.front() < last.sequence;
    const bool cannot_have_ended =
        last.state == CallState::kRetired &&
        (!verdict_.has_unfinished || recorded_call(job_.strings[last.operation]).needs_all_members);
    return lacks_member && cannot_have_ended ? &last : nullptr;
  }

  void find_waits() {
    std::vector<SharedWait>& waits = verdict_.waits;
    std::map<CollectiveKey, size_t> places;
    for (const auto& [rank, calls] : job_.dumps) {
      const FlightCall* call = calls.head ? calls.head_call() : call_given_up(calls);
      if (call == nullptr) continue;
      const size_t place =
          call->is_between_pair ? waits.size() : places.try_emplace(key_of(*call), waits.size()).first->second;
      if (place == waits.size()) waits.push_back({.call = call});
      waits[place].ranks.insert(rank);
      waits[place].was_given_up &= !calls.head;
      waiting_.insert(rank);
    }
    std::ranges::stable_sort(waits, [&](const SharedWait& a, const SharedWait& b) {
      return a.ranks.size() != b.ranks.size() ? a.ranks.size() > b.ranks.size()
                                              : comes_before(job_, key_of(*a.call), key_of(*b.call));
    });
  }

  // A member got past a collective if it shows it completed, or lacks it but has later ones.
  void note_passed_waits() {
    struct Showing {
      int64_t ranks = 0;
      const RankHistory* latest = nullptr;
      bool is_completed = false;
    };
    absl::flat_hash_map<std::pair<StringId, int64_t>, Showing> showing;
    for (const SharedWait& wait : verdict_.waits) showing[{wait.call->group, wait.call->sequence}];
    for (const auto& [rank, calls] : job_.dumps) {
      for (const FlightCall& call : calls.record.calls) {
        const auto found = call.is_between_pair ? showing.end() : showing.find({call.group, call.sequence});
        if (found == showing.end()) continue;
        found->second.ranks += std::exchange(found->second.latest, &calls) != &calls ? 1 : 0;
        found->second.is_completed |=
            call.state == CallState::kCompleted && calls.progress.at(call.group).first_unfinished != call.sequence;
      }
    }
    for (SharedWait& wait : verdict_.waits) {
      if (wait.call->is_between_pair || wait.was_given_up) continue;
      const Showing& shown = showing[{wait.call->group, wait.call->sequence}];
      const std::vector<int64_t>& reached = reached_.at(wait.call->group);
      wait.was_passed =
          shown.is_completed || reached.end() - std::ranges::lower_bound(reached, wait.call->sequence) > shown.ranks;
    }
  }

  void find_awaited(SharedWait& wait) const {
    const FlightCall& call = *wait.call;
    if (call.is_between_pair) {
      const std::optional<int64_t> peer = job_.peer_of(call);
      if (peer && !answers(*peer, call, *wait.ranks.begin())) wait.awaited = {*peer};
      return;
    }
    if (is_stuck_inside(wait)) return;
    for (const int64_t rank : job_.groups.at(call.group).members) {
      if (wait.ranks.contains(rank)) continue;
      const RankHistory* calls = job_.dump_of(rank);
      if (calls == nullptr || !calls->progress.contains(call.group)) {
        wait.awaited.insert(rank);
        continue;
      }
      // The host runs ahead, so a rank may have queued the call behind the one that it waits for.
      const GroupProgress& progress = calls->progress.at(call.group);
      if (progress.last < call.sequence || progress.first_unfinished.value_or(INT64_MAX) <= call.sequence)
        wait.awaited.insert(rank);
    }
  }

  // Whether `rank` stands at the other half of a send or a receive of `caller`.
  bool answers(int64_t rank, const FlightCall& call, int64_t caller) const {
    const RankHistory* calls = job_.dump_of(rank);
    const FlightCall* head = calls != nullptr ? calls->head_call() : nullptr;
    return head != nullptr && head->is_between_pair && head->group == call.group && head->operation != call.operation &&
           job_.peer_of(*head) == caller;
  }

  bool is_stuck_inside(const SharedWait& wait) const {
    return wait.was_passed && recorded_call(job_.strings[wait.call->operation]).needs_all_members;
  }

  void blame_absent(int64_t rank, const FlightCall& expected) {
    const RankHistory* calls = job_.dump_of(rank);
    const bool is_whole = calls != nullptr && !calls->record.lacks_newer_calls;
    culprits_.try_emplace(rank,
                          Culprit{rank, is_whole ? HangReason::kNeverArrived : HangReason::kNoDump, &expected,
                                  is_whole && !calls->record.calls.empty() ? &calls->record.calls.back() : nullptr});
  }

  // A rank that is absent because it waits elsewhere is a victim.
  void blame_absent(const SharedWait& wait) {
    for (const int64_t rank : wait.awaited) {
      if (!waiting_.contains(rank) && (verdict_.has_unfinished || is_behind(rank, *wait.call)))
        blame_absent(rank, *wait.call);
    }
  }

  void blame_stuck(const SharedWait& wait) {
    if (!is_stuck_inside(wait)) return;
    for (const int64_t rank : wait.ranks) {
      const FlightCall* own = job_.dump_of(rank)->head_call();
      if (own != nullptr) culprits_.try_emplace(rank, Culprit{rank, HangReason::kStuckInside, own, own});
    }
  }

  bool is_behind(int64_t rank, const FlightCall& call) const {
    const RankHistory* calls = job_.dump_of(rank);
    return calls == nullptr || calls->reached(call.group).value_or(INT64_MAX) < call.sequence;
  }

  // With nothing unfinished, each collective is evidence: a rank is blamed for the first that it lacks.
  void blame_those_behind() {
    std::map<StringId, std::map<int64_t, const FlightCall*>> made;
    for (const auto& [rank, calls] : job_.dumps) {
      for (const FlightCall& call : calls.record.calls) {
        const std::vector<int64_t>& reached = reached_.at(call.group);
        const bool may_be_lacked = reached.empty() || call.sequence >= std::min(reached.front() + 1, reached.back());
        if (!call.is_between_pair && may_be_lacked) made[call.group].try_emplace(call.sequence, &call);
      }
    }
    std::map<int64_t, const FlightCall*> lacked;
    for (const auto& [group, calls] : made) {
      for (const int64_t rank : job_.groups.at(group).members) {
        if (waiting_.contains(rank) || !is_behind(rank, *calls.rbegin()->second)) continue;
        const RankHistory* own = job_.dump_of(rank);
        const FlightCall* call =
            own == nullptr ? calls.rbegin()->second : calls.upper_bound(own->reached(group).value_or(0))->second;
        const FlightCall*& first = lacked.try_emplace(rank, call).first->second;
        if (comes_before(job_, key_of(*call), key_of(*first))) first = call;
      }
    }
    for (const auto& [rank, call] : lacked) blame_absent(rank, *call);
  }

  const JobCalls& job_;
  HangVerdict verdict_;
  std::map<StringId, std::vector<int64_t>> reached_;  // By group, ascending: RankHistory::reached() of its members.
  std::set<int64_t> waiting_;
  std::map<int64_t, Culprit> culprits_;  // A rank keeps its first reason.
};

}  // namespace

std::string_view reason_name(HangReason reason) {
  static constexpr std::array<std::string_view, 6> kNames = {
      "operation_mismatch", "size_mismatch", "dtype_mismatch", "no_dump", "never_arrived", "stuck_inside"};
  return kNames[static_cast<size_t>(reason)];
}

HangVerdict judge_hang(const JobCalls& job) { return HangDiagnosis(job).judge(); }

bool comes_before(const JobCalls& job, CollectiveKey a, CollectiveKey b) {
  return std::pair(a.sequence, job.strings[a.group]) < std::pair(b.sequence, job.strings[b.group]);
}

}  // namespace opscope
