#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/idle/gaps.h"
#include "analysis/replay/replay.h"
#include "report/report.h"

namespace opscope {

// The calls of one kernel with the same shapes and launch.
struct KernelGroup {
  std::string_view name;
  const Details* details = nullptr;
  std::vector<SpanId> calls;  // By start.
  Nanos time = 0;
};

enum class Depth : uint8_t {
  kSample,  // Only some steps of a large profile are looked at.
  kWhole,
};

// One profile as rules see it, with what many of them need worked out once. Only what is in its scope is listed.
class Inspection {
 public:
  Inspection(const Scope& selected, const Selection& selection, Depth depth);

  // What the user selected; and the part of it that is looked at, which is less only for a sample.
  const Scope& selected() const { return selected_; }
  const Scope& scope() const { return sample_ ? *sample_ : selected_; }
  const Profile& profile() const { return selected_.profile(); }
  const Timeline& timeline() const { return selected_.timeline(); }
  const Spans& spans() const { return selected_.spans(); }
  std::string_view text(StringId id) const { return profile().strings[id]; }

  bool is_sample() const { return sample_.has_value(); }

  // The mean step, or the whole run where there are no steps.
  Nanos step_time() const { return step_time_; }
  // From a total over the scope.
  Nanos per_step(Nanos total) const;
  Nanos per_device(Nanos idle) const;  // From a total over the gaps.
  double share_of_step(Nanos total) const;
  std::string time_a_step(Nanos total) const;                            // "12 ms a step"; "12 ms" without steps.
  std::string count_a_step(int64_t count, std::string_view noun) const;  // "40 calls a step".
  Nanos time_of(const std::vector<SpanId>& ids) const;

  const std::vector<SpanId>& device_work() const { return device_work_; }           // By start.
  const std::vector<KernelGroup>& kernel_groups() const { return kernel_groups_; }  // Compute only; most time first.
  const std::vector<Gap>& gaps() const { return gaps_; }
  // The spans of host threads, by track and then by start.
  const std::vector<SpanId>& host_spans() const { return host_spans_; }
  // Those whose name passes, without the ones nested in another that passes. It costs little where few do.
  std::vector<SpanId> host_spans(const std::function<bool(std::string_view name)>& passes) const;

  // Each returns the finding with what the change would save. Where the steps cannot be replayed, that is at most
  // the time taken out of spans. Use `bounded` where the change is the best case and not what a fix would give.
  Finding predicted(Finding finding, const Change& change) const;
  Finding bounded(Finding finding, const Change& change) const;
  // For a total over the scope that no replay can price.
  Finding bounded(Finding finding, Nanos total) const;

 private:
  void list_device_work();
  void list_host_spans();

  const Scope& selected_;
  std::optional<Scope> sample_;

  double step_count_ = 1;  // Below 1 for a sample of a run without steps.
  Nanos step_time_ = 0;
  std::vector<SpanId> device_work_;
  std::vector<KernelGroup> kernel_groups_;
  std::vector<Gap> gaps_;
  std::vector<SpanId> host_spans_;
  std::vector<std::pair<StringId, std::vector<SpanId>>> host_spans_by_name_;
  std::optional<Replay> replay_;
};

}  // namespace opscope
