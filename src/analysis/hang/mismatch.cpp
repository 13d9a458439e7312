#include "analysis/hang/mismatch.h"

#include <algorithm>
#include <array>

#include "catalog/recorded_calls.h"

namespace opscope {
namespace {

// Operations, sizes and types, each as a hash. Calls that were coalesced share a number, and so one signature.
using Signature = std::array<uint64_t, 3>;
constexpr std::array<HangReason, 3> kMismatchReasons = {HangReason::kOperationMismatch, HangReason::kSizeMismatch,
                                                        HangReason::kDtypeMismatch};

struct EnteredCall {
  Signature signature{};
  const FlightCall* call = nullptr;
  size_t calls = 0;
};

class SignatureReader {
 public:
  explicit SignatureReader(const JobCalls& job) : job_(job) {}

  // Calls `take` with each collective of the rank, and whether its first calls may have left the buffer.
  template <typename Take>
  void for_each(const RankHistory& rank, Take take) {
    EnteredCall open;
    const auto close = [&] {
      if (open.call != nullptr) take(open, rank.record.lacks_older_calls && open.call == rank.record.calls.data());
    };
    for (const FlightCall& call : rank.record.calls) {
      const RecordedCall& kind = kind_of(call.operation);
      if (call.is_between_pair || kind.closes_batch) continue;
      if (open.call == nullptr || key_of(*open.call) != key_of(call)) {
        close();
        open = {.call = &call};
      }
      const std::array<StringId, 3> parts = {call.operation, kind.has_equal_inputs ? call.sizes : StringId::kEmpty,
                                             kind.has_equal_inputs ? call.types : StringId::kEmpty};
      for (size_t part = 0; part < parts.size(); ++part)
        open.signature[part] = open.signature[part] * kMultiplier + index_of(parts[part]);
      ++open.calls;
    }
    close();
  }

 private:
  static constexpr uint64_t kMultiplier = 0x9E3779B97F4A7C15;

  const RecordedCall& kind_of(StringId operation) {
    const auto found = kinds_.try_emplace(operation);
    if (found.second) found.first->second = recorded_call(job_.strings[operation]);
    return found.first->second;
  }

  const JobCalls& job_;
  absl::flat_hash_map<StringId, RecordedCall> kinds_;
};

using CallsByRank = std::vector<std::pair<int64_t, EnteredCall>>;

std::vector<Culprit> minority_of(const CallsByRank& by_rank) {
  for (size_t part = 0; part < kMismatchReasons.size(); ++part) {
    std::map<uint64_t, int64_t> counts;
    for (const auto& vote : by_rank) ++counts[vote.second.signature[part]];
    if (counts.size() < 2) continue;
    const auto count_of = [&](const auto& vote) { return counts[vote.second.signature[part]]; };
    const auto& usual = *std::ranges::max_element(by_rank, {}, count_of);
    const bool is_tie = std::ranges::count(counts, count_of(usual), [](const auto& one) { return one.second; }) > 1;
    const auto differs = [&](const auto& vote) { return vote.second.signature[part] != usual.second.signature[part]; };
    const FlightCall* const unusual = std::ranges::find_if(by_rank, differs)->second.call;
    std::vector<Culprit> culprits;
    for (const auto& vote : by_rank) {
      if (!differs(vote) && !is_tie) continue;
      culprits.push_back(
          {vote.first, kMismatchReasons[part], differs(vote) ? usual.second.call : unusual, vote.second.call, is_tie});
    }
    return culprits;
  }
  return {};
}

}  // namespace

std::vector<Culprit> find_mismatch(const JobCalls& job) {
  SignatureReader reader(job);
  struct Seen {
    Signature signature{};
    size_t calls = 0;
  };
  absl::flat_hash_map<std::pair<StringId, int64_t>, Seen> seen;
  std::optional<CollectiveKey> first;
  const auto compare = [&](const EnteredCall& one, bool may_be_cut) {
    const CollectiveKey key = key_of(*one.call);
    const Seen& known = seen.try_emplace({key.group, key.sequence}, Seen{one.signature, one.calls}).first->second;
    if (known.signature == one.signature || (may_be_cut && one.calls != known.calls)) return;
    if (!first || comes_before(job, key, *first)) first = key;
  };
  // Those that are sure to be whole set the standard.
  for (const bool cut : {false, true}) {
    for (const auto& dump : job.dumps) {
      if (cut && !dump.second.record.lacks_older_calls) continue;
      reader.for_each(dump.second, [&](const EnteredCall& one, bool may_be_cut) {
        if (may_be_cut == cut) compare(one, may_be_cut);
      });
    }
  }
  if (!first) return {};
  CallsByRank by_rank;
  const size_t usual_calls = seen.at({first->group, first->sequence}).calls;
  for (const auto& dump : job.dumps) {
    reader.for_each(dump.second, [&](const EnteredCall& one, bool may_be_cut) {
      const bool has_voted = !by_rank.empty() && by_rank.back().first == dump.first;
      if (key_of(*one.call) == *first && !has_voted && (!may_be_cut || one.calls == usual_calls))
        by_rank.emplace_back(dump.first, one);
    });
  }
  return minority_of(by_rank);
}

}  // namespace opscope
