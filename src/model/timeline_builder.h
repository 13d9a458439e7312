#pragma once

#include <functional>
#include <map>
#include <tuple>

#include "model/profile.h"
#include "model/ties.h"

namespace opscope {

struct NewSpan {
  TrackId track = 0;
  StringId name{};
  SpanKind kind = SpanKind::kOther;
  Nanos start = 0;
  Nanos duration = 0;
  DetailsId details = kNoDetails;
  SpanRole role = SpanRole::kNone;
};

// Takes a timeline's records in any order, and sorts, nests, links and classifies them. The ids that it hands out are
// provisional: after finish(), final_span() and final_track() translate them.
class TimelineBuilder {
 public:
  explicit TimelineBuilder(Profile& profile) : profile_(profile), timeline_(profile.timeline) {}

  TrackId track(TrackKind kind, StringId process, StringId thread, std::optional<int64_t> device = std::nullopt);
  void name_process(StringId process, StringId name) { process_names_[process] = name; }
  void name_thread(StringId process, StringId thread, StringId name) { thread_names_[{process, thread}] = name; }
  // Empty until one is given.
  StringId process_name(StringId process) const;
  StringId thread_name(StringId process, StringId thread) const;

  DetailsId add_details(const Details& details);
  // The duration is not negative, and the times are within kLatestTime.
  SpanId add_span(const NewSpan& span);
  // Makes room for about that many, before the first, since each growth copies all that there is.
  void expect_spans(size_t count);
  // Appends spans of which any thread may then set each once, under lock_for_filling(), and returns the first.
  SpanId reserve_spans(size_t count);
  void count_spans(TrackId track, size_t count) { timeline_.tracks[track].spans.last += count; }  // Of those.
  void set_span(SpanId id, const NewSpan& span) {
    const auto set = [id](auto& column, auto cell) { *(column.data() + id) = cell; };
    Spans& spans = timeline_.spans;
    set(spans.start, span.start);
    set(spans.duration, span.duration);
    set(spans.name, span.name);
    set(spans.kind, span.kind);
    set(spans.track, span.track);
    set(spans.details, span.details);
    set(spans.role, span.role);
  }
  std::shared_lock<std::shared_mutex> lock_for_filling() { return std::shared_lock(filling_); }
  // Several windows with one number make one step.
  void add_step(int64_t number, Interval window);
  void add_counter_sample(StringId process, StringId name, Nanos time, double value);
  Ties& ties() { return ties_; }

  // `repair` may shorten spans once they are in order, before they are nested. `refine` may mark stages, and correct
  // kinds and causes, once spans are linked and before device work is classified by them. A reader may give any kernel
  // the kind kCompute: those that the catalog knows to communicate or copy get their own kind here.
  void finish(const std::function<void(Timeline&)>& repair = {}, const std::function<void()>& refine = {});
  // kNoSpan for a span that finish() left out, because it is over kLongestDuration from the middle one.
  SpanId final_span(SpanId provisional) const { return provisional == kNoSpan ? kNoSpan : final_spans_[provisional]; }
  TrackId final_track(TrackId provisional) const { return final_tracks_[provisional]; }

 private:
  using TrackKey = std::tuple<TrackKind, StringId, StringId>;

  void check_times();
  void leave_out_strays();
  void order_tracks();
  UnfilledVector<SpanId> spans_by_track() const;
  void order_spans();
  void finish_steps();
  void finish_counters();
  void find_extent();

  Profile& profile_;
  Timeline& timeline_;
  std::map<TrackKey, TrackId> track_ids_;
  std::map<StringId, StringId> process_names_;
  std::map<std::pair<StringId, StringId>, StringId> thread_names_;
  std::map<std::pair<StringId, StringId>, size_t> counter_ids_;
  std::vector<Step> step_windows_;
  std::shared_mutex filling_;
  Ties ties_{filling_};
  UnfilledVector<SpanId> final_spans_;
  UnfilledVector<TrackId> final_tracks_;
};

// Widens the extent to the steps. Those that only a table knows of have no spans to do that.
void cover_steps(Timeline& timeline);

}  // namespace opscope
