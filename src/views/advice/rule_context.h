#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/cost/calls.h"
#include "analysis/replay/replay.h"
#include "analysis/scope/sources.h"
#include "analysis/structure/engine_steps.h"
#include "analysis/time/ledger.h"
#include "analysis/time/stages.h"
#include "report/report.h"
#include "views/advice/run_traits.h"

namespace opscope {

// The calls of one kernel with the same shapes and launch.
struct KernelGroup {
  std::string_view name;
  const Details* details = nullptr;
  std::vector<SpanId> calls;  // By start.
  Nanos time = 0;
};

// A kernel; or, where the host computes, an outermost operator that the catalog knows.
struct Computation {
  SpanId span = kNoSpan;
  SpanId call = kNoSpan;  // The operator that has its shapes. May be none.
};

enum class Depth : uint8_t {
  kSample,  // Only some steps of a large profile are looked at.
  kWhole,
};

// One profile as rules see it, with what many of them need worked out once. Only what is in its scope is listed.
class RuleContext {
 public:
  RuleContext(const Scope& selected, Depth depth);

  // What the user selected, in whole steps; and the part that is looked at: the steps that count, or a sample of them.
  const Scope& selected() const { return selected_; }
  const Scope& scope() const { return scope_; }
  const Profile& profile() const { return selected_.profile(); }
  const Timeline& timeline() const { return selected_.timeline(); }
  const Spans& spans() const { return selected_.spans(); }
  std::string_view text(StringId id) const { return profile().strings[id]; }

  bool is_sample() const { return is_sample_; }

  // The mean step, or the whole run where there are no steps.
  Nanos step_time() const { return step_time_; }
  // From a total over the scope.
  Nanos per_step(Nanos total) const;
  Nanos per_device(Nanos total) const;  // From a total over the ledger's devices.
  double share_of_step(Nanos total) const;
  std::string time_text(Nanos time) const;
  std::string time_a_step(Nanos total) const;                            // "12 ms a step"; "12 ms" without steps.
  std::string count_a_step(int64_t count, std::string_view noun) const;  // "40 calls a step".
  Nanos time_of(const std::vector<SpanId>& ids) const;

  const std::vector<SpanId>& device_work() const { return device_work_; }           // By start.
  const std::vector<KernelGroup>& kernel_groups() const { return kernel_groups_; }  // Compute only; most time first.
  bool computes_on_host() const { return ledger_->is_of_host(); }
  const std::vector<Computation>& computations() const { return computations_; }  // By track and then by start.
  // With their FLOPs and bytes. Empty unless shapes and the device's peaks are known.
  const TimedCalls& timed_calls() const { return timed_calls_; }
  const std::optional<DevicePeaks>& peaks() const { return peaks_; }
  const std::vector<EngineStep>& engine_steps() const { return engine_steps_; }
  const RunTraits& traits() const { return traits_; }
  const SourceMap& sources() const { return *sources_; }

  const Ledger& ledger() const { return *ledger_; }
  const IntervalSet& periods() const { return time_; }
  IntervalSet host_windows() const;             // The host's spans of the scope's steps.
  IntervalSet host_time_of(Stage stage) const;  // Within those.
  // Likewise: see time_beside_model(). Empty without steps.
  const IntervalSet& beside_model() const { return beside_model_; }
  // The ledger over the scope, its devices added; and the idle time that passes, by device and then by start.
  const LedgerTimes& times() const { return times_; }
  std::vector<LedgerEntry> idle_where(bool (*passes)(const LedgerEntry&)) const;
  // On any device.
  IntervalSet idle_time(bool (*passes)(const LedgerEntry&), Interval within = {-kLatestTime, kLatestTime}) const;
  // The spans of host threads, by track and then by start.
  const std::vector<SpanRange>& host_ranges() const { return host_ranges_; }
  template <typename Take>
  void for_each_host_span(Take take) const {
    for (const SpanRange range : host_ranges_) {
      for (const SpanId id : range) take(id);
    }
  }
  // Those whose class passes, without the ones nested in another that passes.
  std::vector<SpanId> host_spans(const std::function<bool(const SpanClass&)>& passes) const;
  std::vector<SpanId> host_spans_named(std::string_view prefix) const;

  // Where in the code the change would be made. Nothing where no stacks say.
  std::optional<std::pair<PlaceId, double>> main_place(const Change& change) const;  // With its share of the change.

  // Each names that place, unless the finding has the evidence "source", and returns the finding with what the change
  // would save, which is under the step. These two are for a loss that was measured, as a total over the scope, and
  // save no more than that: one for the fix itself, one for its best case.
  Finding predicted(Finding finding, const Change& change, Nanos loss) const;
  Finding at_most(Finding finding, const Change& change, Nanos loss) const;
  // These guess at a best case, by a replay or by a total over the scope.
  Finding guessed(Finding finding, const Change& change) const;
  Finding guessed(Finding finding, Nanos total) const;

  // From now on each change that is priced is added to `all`.
  void collect_changes_in(Change* all) { priced_ = all; }
  // A replayed finding's `what_if`, to which the rule's id is added.
  static constexpr std::string_view kFixOption = "fix=";

 private:
  void list_device_work();
  void list_host_spans();
  void list_computations();
  Finding with_source(Finding finding, const Change& change) const;
  // The longest thing that the change shortens, in `place` if any is there.
  std::optional<TimelinePlace> worst_moment(const Change& change, PlaceId place) const;
  // With its source and references, and what the change saves; null where nothing can be replayed.
  std::optional<Nanos> price(Finding& finding, const Change& change) const;
  template <typename Passes>
  std::vector<SpanId> outermost_where(Passes passes) const;

  // Null where nothing can be replayed.
  std::optional<Nanos> replayed_saving(const Change& change) const;
  Finding with_saving(Finding finding, Nanos saving) const;

  Scope selected_;
  Scope scope_;
  bool is_sample_ = false;
  Change* priced_ = nullptr;

  double step_count_ = 1;  // Below 1 for a sample of a run without steps.
  Nanos step_time_ = 0;
  std::vector<SpanId> device_work_;
  std::vector<KernelGroup> kernel_groups_;
  std::shared_ptr<const Ledger> ledger_;
  IntervalSet time_;  // The periods of the scope's steps.
  LedgerTimes times_;
  std::vector<SpanRange> host_ranges_;
  std::optional<Replay> replay_;
  std::vector<Computation> computations_;
  std::optional<DevicePeaks> peaks_;
  TimedCalls timed_calls_;
  RunTraits traits_;
  std::vector<EngineStep> engine_steps_;
  std::optional<SourceMap> sources_;
  std::optional<HostStages> stages_;
  IntervalSet beside_model_;
};

}  // namespace opscope
