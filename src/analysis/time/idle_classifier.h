#pragma once

#include <map>
#include <vector>

#include "analysis/time/ledger.h"

namespace opscope {

// What the host shows of why any of its devices was idle.
struct HostEvidence {
  explicit HostEvidence(const Profile& profile);

  IntervalSet loading;
  IntervalSet start_up;
  std::vector<SpanId> lost;                        // Launches without device work, by start.
  std::map<TrackId, std::vector<SpanId>> waits;    // By thread: the calls that always wait for the device.
  std::map<TrackId, std::vector<SpanId>> slow;     // Its other calls that took long.
  std::map<TrackId, std::vector<Nanos>> launches;  // When each of its launches began.

 private:
  void add_calls(const Profile& profile);
};

// Gives the idle time of one device its causes.
class IdleClassifier {
 public:
  // `work` is the device's, by start, and `busy` the time that it covers.
  IdleClassifier(const Profile& profile, const HostEvidence& host, const std::vector<SpanId>& work,
                 const std::vector<LedgerEntry>& busy);

  // Appends entries for a gap that `next` ends, which is kNoSpan after the last work. Gaps come in order.
  void classify(Interval gap, SpanId next, std::vector<LedgerEntry>& entries);

 private:
  // Host time that explains idle time, whatever was launched next.
  struct Reason {
    Interval window;
    IdleCause cause = IdleCause::kHostLate;
  };
  // A call that waited for the device, and the head start that it cost the host.
  struct Wait {
    Interval window;
    Nanos lost = 0;
  };

  void add_reasons(const IntervalSet& windows, IdleCause cause);
  void add_part(Interval part, IdleCause cause, SpanId next, std::vector<LedgerEntry>& entries);
  void add_entry(LedgerEntry entry, std::vector<LedgerEntry>& entries);

  const Spans& spans_;
  bool has_launches_ = false;
  std::vector<Reason> reasons_;  // By start; they do not overlap.
  IntervalSet explained_;
  std::vector<Wait> waits_;  // By start.
  size_t next_reason_ = 0;
  size_t next_wait_ = 0;
  Nanos head_start_ = 0;
  Nanos head_start_until_ = kUnknown;
};

}  // namespace opscope
