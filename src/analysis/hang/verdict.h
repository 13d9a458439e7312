#pragma once

#include "analysis/hang/job_calls.h"

// Who is to blame for a hang, and who only waits. Pointers lead into the JobCalls that was judged.

namespace opscope {

enum class HangReason : uint8_t {
  kOperationMismatch,
  kSizeMismatch,
  kDtypeMismatch,
  kNoDump,
  kNeverArrived,
  kStuckInside,
};

// "never_arrived"
std::string_view reason_name(HangReason reason);

struct Culprit {
  int64_t rank = 0;
  HangReason reason = HangReason::kNoDump;
  const FlightCall* expected = nullptr;  // The call that shows it, as the others made it.
  const FlightCall* own = nullptr;       // Its own form of that call; else its last call; else null.
  bool is_tie = false;                   // As many ranks agree with it as with the others.
};

// Ranks that stand at one collective, or one rank at a send or a receive.
struct SharedWait {
  const FlightCall* call = nullptr;
  std::set<int64_t> ranks;
  std::set<int64_t> awaited;  // The members that have not come to it.
  bool was_passed = false;    // Another member has finished it.
  bool was_given_up = true;   // None of the ranks still waits, though a member never came: they timed out.
};

struct HangVerdict {
  std::vector<Culprit> culprits;  // By rank.
  std::vector<SharedWait> waits;  // The one with most ranks first.
  bool has_unfinished = false;
};

HangVerdict judge_hang(const JobCalls& job);

// By number, then by the group's name.
bool comes_before(const JobCalls& job, CollectiveKey a, CollectiveKey b);

}  // namespace opscope
