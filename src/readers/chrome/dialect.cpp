#include "readers/chrome/dialect.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <map>

#include "base/text.h"
#include "readers/chrome/trace_parser.h"
#include "readers/common/repair_problems.h"

namespace opscope::chrome {
namespace {

constexpr Problem kNoTime{"trace.missing_time",
                          "Events without a usable time or duration were left out of all figures."};
constexpr Problem kNegativeDuration{"trace.negative_duration",
                                    "Events with a negative duration were left out of all figures."};
constexpr Problem kEmptyTrace{"trace.empty", "The trace holds no events."};
constexpr Problem kUnmatchedEnd{"trace.unmatched_end", "End events without a begin were left out."};
constexpr Problem kUnfinished{"trace.unfinished_span", "Spans that never end were ended where the trace does."};
constexpr Problem kUnknownPhase{
    "trace.unsupported_event",
    "Events of kinds that are not read, such as samples and object snapshots, were left out."};

// Sends each event where its phase belongs.
class Dispatcher {
 public:
  Dispatcher(Dialect& dialect, Profile& profile, TimelineBuilder& builder)
      : dialect_(dialect), profile_(profile), builder_(builder) {}

  void take(const Event& event, std::string_view counter_arguments) {
    if (event.phase == 'M') return metadata(event);
    if (event.phase == 0) {
      // Some writers end the array with an empty object.
      if (event.name != StringId::kEmpty || event.time != kUnknown) report(kBadRecord, event);
      return;
    }
    if (event.time < -kLatestTime || event.time > kLatestTime) return report(kNoTime, event);
    latest_ = std::max(latest_, event.time);
    switch (event.phase) {
      case 'X':
        if (has_sound_duration(event)) dialect_.on_span(event);
        return;
      case 's':
      case 't':
      case 'f':
        return dialect_.on_flow(event);
      case 'i':
      case 'I':
      case 'R':
        return dialect_.on_instant(event);
      case 'C':
        return counter(event, counter_arguments);
      case 'B':
      case 'E':
        return edges_[{event.process, event.thread, 0}].push_back(event);
      case 'b':
      case 'e':
      case 'S':
      case 'F':
        return async_edges_[{event.process, event.category, event.id}].push_back(event);
      case 'n':
      case 'T':
      case 'p':
        return add_async(event, 0, SpanKind::kInstant);
      default:
        return report(kUnknownPhase, event);
    }
  }

  // Begins and ends are paired last, in order of time, because writers need not sort them.
  void finish(Nanos latest_in_groups = kUnknown) {
    latest_ = std::max(latest_, latest_in_groups);
    if (latest_ == -kLatestTime) profile_.warnings.report(kEmptyTrace);
    for (auto& edges : edges_) pair_edges(edges.second, [&](const Event& span) { dialect_.on_span(span); });
    for (auto& edges : async_edges_) {
      pair_edges(edges.second, [&](const Event& span) { add_async(span, span.duration, SpanKind::kOther); });
    }
  }

 private:
  using EdgeKey = std::tuple<StringId, StringId, uint64_t>;

  void report(const Problem& problem, const Event& event) { profile_.warnings.report(problem, event.offset); }

  bool has_sound_duration(const Event& event) {
    if (event.duration == kUnknown || event.duration > kLongestDuration) {
      report(kNoTime, event);
    } else if (event.duration < 0) {
      report(kNegativeDuration, event);
    } else {
      latest_ = std::max(latest_, event.time + event.duration);
      return true;
    }
    return false;
  }

  template <typename Emit>
  void pair_edges(std::vector<Event>& edges, Emit emit) {
    std::ranges::stable_sort(edges, {}, &Event::time);
    const Nanos trace_end = latest_;
    std::vector<Event*> open;
    for (Event& edge : edges) {
      if (edge.phase == 'B' || edge.phase == 'b' || edge.phase == 'S') {
        open.push_back(&edge);
      } else if (open.empty()) {
        report(kUnmatchedEnd, edge);
      } else {
        // Async ranges that share an id may cross, and then their names tell them apart.
        auto begin = std::find_if(open.rbegin(), open.rend(), [&](const Event* candidate) {
          return edge.phase == 'E' || candidate->name == edge.name;
        });
        if (begin == open.rend()) begin = open.rbegin();
        close(**begin, edge);
        open.erase(std::next(begin).base());
      }
    }
    for (Event* begin : open) {
      report(kUnfinished, *begin);
      begin->duration = trace_end - begin->time;
    }
    for (const Event& edge : edges) {
      if ((edge.phase == 'B' || edge.phase == 'b' || edge.phase == 'S') && has_sound_duration(edge)) emit(edge);
    }
    edges = std::vector<Event>();
  }

  void close(Event& begin, const Event& end) {
    begin.duration = end.time - begin.time;
    for (size_t slot = 0; slot < kHotSlots; ++slot)
      begin.hot_values[slot] = end.hot(slot).value_or(begin.hot_values[slot]);
    begin.hot_present |= end.hot_present;
    if (end.arguments == StringId::kEmpty || end.arguments == begin.arguments) return;
    Json merged = arguments_of(end);
    for (const Json& argument : arguments_of(begin).items) {
      if (merged[argument.key].is_null()) merged.items.push_back(argument);
    }
    begin.arguments = profile_.strings.intern(merged.dump());
  }

  Json arguments_of(const Event& event) const {
    return Json::parse(profile_.strings[event.arguments]).value_or(Json());
  }

  void add_async(const Event& event, Nanos duration, SpanKind kind) {
    DetailsId& details = async_details_[{event.category, event.arguments}];
    if (details == kNoDetails)
      details = builder_.add_details({.category = event.category, .arguments = event.arguments});
    const TrackId track = builder_.track(TrackKind::kAsync, event.process, event.category);
    builder_.add_span({track, event.name, kind, event.time, duration, details});
  }

  void counter(const Event& event, std::string_view arguments) {
    if (dialect_.on_counter(event, arguments)) return;
    const Json series = Json::parse(arguments).value_or(Json());
    for (const Json& one : series.items) {
      const std::optional<double> value = one.number();
      if (!value) continue;
      std::string name(profile_.strings[event.name]);
      if (event.id != 0) name += fmt::format("[{}]", event.id);
      if (!one.key.empty() && one.key != "value") name += " " + one.key;
      builder_.add_counter_sample(event.process, profile_.strings.intern(name), event.time, *value);
    }
  }

  void metadata(const Event& event) {
    const std::string_view what = profile_.strings[event.name];
    if (what != "process_name" && what != "thread_name") return;
    const StringId name = profile_.strings.intern(trim(arguments_of(event)["name"].text));
    if (what == "process_name") {
      builder_.name_process(event.process, name);
    } else {
      builder_.name_thread(event.process, event.thread, name);
    }
  }

  Dialect& dialect_;
  Profile& profile_;
  TimelineBuilder& builder_;
  Nanos latest_ = -kLatestTime;
  std::map<EdgeKey, std::vector<Event>> edges_;
  std::map<EdgeKey, std::vector<Event>> async_edges_;
  std::map<std::pair<StringId, StringId>, DetailsId> async_details_;
};

}  // namespace

Json read_trace(const InputFile& file, const ReadOptions& options, Dialect& dialect, Profile& profile,
                TimelineBuilder& builder) {
  Dispatcher dispatcher(dialect, profile, builder);
  const EventSink take = [&](const Event& event, std::string_view arguments) { dispatcher.take(event, arguments); };
  GroupSink groups{builder, [&](const Event& first) { return dialect.rule_for(first); },
                   [&](const NewSpan& span, int64_t last_offset) { dialect.on_spans(span, last_offset); }};
  Json keys = parse_trace(file, dialect.syntax(), options, profile, take, dialect.has_rules() ? &groups : nullptr);
  dispatcher.finish(groups.latest);
  return keys;
}

Json read_trace_parts(const InputFile& file, const ReadOptions& options, const std::vector<TracePart>& parts,
                      const std::function<size_t(std::string_view process, int64_t offset)>& part_of) {
  std::deque<Dispatcher> dispatchers;
  for (const TracePart& part : parts) {
    part.profile.warnings.set_file(file.name());
    dispatchers.emplace_back(part.dialect, part.profile, part.builder);
  }
  Profile whole;
  absl::flat_hash_map<std::pair<size_t, StringId>, StringId> own_strings;
  const auto take = [&](Event event, std::string_view arguments) {
    const size_t part = part_of(whole.strings[event.process], event.offset);
    for (StringId* text : {&event.name, &event.category, &event.process, &event.thread, &event.arguments}) {
      const auto found = own_strings.try_emplace({part, *text});
      if (found.second) found.first->second = parts[part].profile.strings.intern(whole.strings[*text]);
      *text = found.first->second;
    }
    dispatchers[part].take(event, arguments);
  };
  Json keys = parse_trace(file, parts.front().dialect.syntax(), options, whole, take);
  for (const Warning& one : whole.warnings.all())
    parts.front().profile.warnings.report({one.code, one.message}, one.offset, one.count);
  for (Dispatcher& dispatcher : dispatchers) dispatcher.finish();
  return keys;
}

}  // namespace opscope::chrome
