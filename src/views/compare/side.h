#pragma once

#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "analysis/matching/called_operators.h"
#include "analysis/scope/scope.h"
#include "base/units.h"
#include "views/compare/peak_memory.h"
#include "views/compare/step_sum.h"

namespace opscope {

// The keys of Side::totals, which are also the names of figures.
inline constexpr const char* kStepTimeFigure = "step_time";
inline constexpr const char* kDeviceTimeFigure = "device_time";
inline constexpr const char* kKernelsFigure = "kernels";
inline constexpr const char* kLaunchesFigure = "launches";
inline constexpr const char* kSynchronizationsFigure = "synchronizations";

// A stretch of one step, from its start. It bears the name of the longest call in it.
struct StepBlock {
  bool on_device = false;
  std::string name;
  Interval window;
};

struct SideOptions {
  int64_t skipped_steps = 0;
  int64_t shown_step = 0;  // Counts the compared steps from 0.
  NameMap names;
  bool is_neutral = false;         // Operators go by the catalog's names, since the runs' frameworks differ.
  bool needs_host_shares = false;  // Even where the device's time is known, since the other side's is not.
};

// One step of the job. Ranks wait for each other, so all that ran it are together one sample of its time.
struct JobStep {
  size_t recording = 0;  // An index into Side::recordings.
  int64_t capture = 0;
  int64_t number = 0;
  int64_t profiles = 1;
};

struct SideRecording {
  int64_t number = 1;
  std::string description;
  int64_t job_steps = 0;
  int64_t steps = 0;
  Nanos total_step_time = 0;
  std::optional<PeakMemory> memory;
  std::map<std::pair<int64_t, std::string_view>, Nanos> left_out;  // The longest time, by step and reason.
};

// One run of a comparison, over any number of profiles and recordings.
struct Side {
  std::string framework;  // Of the first profile.
  TimeText time_text;
  std::vector<SideRecording> recordings;
  std::vector<JobStep> job_steps;  // What StepSum::by_step refers to.
  int64_t steps = 0;               // Of all profiles together.
  Nanos total_step_time = 0;
  Sums totals;  // Without the figures that the profiles cannot tell.

  // Three ways of dividing the steps, each instant to one row. Each is empty where it was not worked out.
  Sums by_device;
  Sums by_kind;
  Sums by_host;
  // The same time by the user's functions, as "file: name #n" for the nth of that name in the file; and their frames.
  Sums by_source;
  std::map<std::string, std::string> source_frames;
  std::string stacks_hint;
  bool is_server = false;
  Sums stacks;  // The same time by stage, module and operator. A name is a path, with a line for each level.
  // The whole durations of what the steps launched or called.
  Sums operators, modules, kernels, runtime_calls, collectives, classes;
  Sums allocations;                   // Bytes, by operator.
  std::vector<StepBlock> shown_step;  // Of the first profile.
  std::vector<Warning> warnings;      // Of repeated recordings. run_view() adds those of a single one.

  std::map<std::tuple<size_t, int64_t, int64_t>, size_t> step_places;  // Where each is in `job_steps`.

  // Adds the side of one profile to the last of `recordings`.
  void add_profile(const Side& other);
  // What earlier work left behind only adds, so this is the least among the recordings.
  std::optional<PeakMemory> memory() const;
};

// What the parts of a Side are worked out from.
struct SideSource {
  const Scope& whole;  // All of the profile, since work may run in a selected step that another one launched.
  std::vector<TimedStep> steps;
  const NameMap& names;
  std::vector<SpanId> called;  // See called_operators().
  bool is_neutral = false;

  // An index into `steps`; null for a span of none of them.
  std::optional<size_t> step_of(SpanId id) const { return step_at(steps, whole.anchor(id)); }
  // The called operator that launched device work, else the launch; kNoSpan without a launch.
  SpanId launcher_of(SpanId work) const;
  std::string name_of(SpanId id) const;
};

// Finds a span's row by the id of its name, so that a name is looked up once.
class RowsByName {
 public:
  RowsByName(const SideSource& source, Sums& sums)
      : source_(source), sums_(sums), rows_(source.whole.profile().strings.size()) {}

  StepSum& operator[](SpanId id) {
    StepSum*& row = rows_[index_of(source_.whole.spans().name[id])];
    if (row == nullptr) row = &sums_[source_.name_of(id)];
    return *row;
  }
  // The row of the operator that device work belongs to.
  StepSum& of_work(SpanId work);
  // Null unless that operator has been given a row.
  StepSum* find(SpanId id) const;

 private:
  const SideSource& source_;
  Sums& sums_;
  std::vector<StepSum*> rows_;
  std::vector<StepSum*> by_class_ = std::vector<StepSum*>(source_.whole.timeline().classes.size());
  StepSum* unlinked_ = nullptr;
};

// Of one profile. It has no steps if skipping leaves none.
Side side_of(const Scope& scope, const SideOptions& options);

}  // namespace opscope
