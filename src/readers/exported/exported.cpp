#include "readers/exported/exported.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include <algorithm>
#include "base/error.h"
#include "base/text.h"
#include "model/timeline_builder.h"
#include "readers/chrome/trace_head.h"
#include "readers/chrome/trace_parser.h"
#include "readers/exported/damaged_facets.h"
#include "readers/exported/older_lists.h"
#include "readers/exported/record_reader.h"

namespace opscope {
namespace exported {
namespace {

using chrome::Event;

constexpr Problem kForeignEvent{"trace.foreign_event",
                                "Events that opscope did not write, or that were changed since, were left out."};

enum HotSlot : size_t { kId, kType, kCause };
constexpr std::array<chrome::HotArgument, 3> kHotArguments = {{{kIdKey, kId}, {kTypeKey, kType}, {kCauseKey, kCause}}};

// Takes the events of one profile. Their strings are in the pool of the whole file.
class ProfileReader {
 public:
  ProfileReader(const StringPool& file_strings, StringId head) : file_strings_(file_strings) {
    const Json parsed = Json::parse(file_strings[head]).value_or(Json());
    for (const Json& row : parsed["rows"].items) records_.read(row, profile_);
  }

  void add_list(std::string_view name, StringId rows) { records_.add(name, file_strings_[rows]); }

  // Each returns false for an event that does not fit the layout.
  bool add_span(const Event& event) {
    const auto type = static_cast<size_t>(event.hot(kType).value_or(-1));
    const Nanos duration = event.phase == 'X' ? event.duration : 0;
    if (type >= layout().types.size() || duration < 0 || duration > kLongestDuration) return false;
    const auto track = tracks_.find(file_strings_[event.thread]);
    if (track == tracks_.end()) return false;
    SpanType& shared = layout_->types[type];
    if (details_[type] == kNoDetails) {
      shared.details.arguments = own(event.arguments);
      details_[type] = builder_.add_details(shared.details);
    }
    const SpanId span = builder_.add_span(
        {track->second, own(event.name), shared.kind, event.time, duration, details_[type], shared.role});
    if (const std::optional<int64_t> id = event.hot(kId)) spans_[*id] = span;
    if (const std::optional<int64_t> cause = event.hot(kCause)) causes_.emplace_back(span, *cause);
    return true;
  }

  bool add_sample(const Event& event, std::string_view arguments) {
    if (event.thread == StringId::kEmpty) return true;  // Memory, drawn for viewers. The lists hold it in full.
    const auto counter = static_cast<size_t>(parse_integer(file_strings_[event.thread]).value_or(-1));
    const std::optional<double> value = Json::parse(arguments).value_or(Json())["value"].number();
    if (counter >= layout().counters.size() || !value) return false;
    builder_.add_counter_sample(layout_->counters[counter].first, layout_->counters[counter].second, event.time,
                                *value);
    return true;
  }

  Profile finish(const std::string& file) && {
    profile_.file = file;
    profile_.warnings.set_file(file);
    Timeline& timeline = profile_.timeline;
    builder_.finish({}, [&] {
      for (const auto& link : causes_) {
        const SpanId effect = builder_.final_span(link.first);
        if (effect != kNoSpan) timeline.spans.cause[effect] = find_span(link.second);
      }
      profile_lists(records_, profile_, timeline.steps, profile_.memory, profile_.metrics);
    });
    read_older_operator_calls(records_, profile_);
    drop_loose_ends();
    drop_damaged_facets(profile_);
    std::vector<Warning> warnings;
    records_.list(kWarningList, warnings);
    for (const Warning& one : warnings)
      profile_.warnings.report({one.code, one.message}, std::nullopt, std::clamp<int64_t>(one.count, 1, INT32_MAX));
    cover_steps(timeline);
    profile_.format = kExportedFormat.name;
    profile_.identity = {.rank = profile_.rank, .capture = profile_.capture};
    return std::move(profile_);
  }

 private:
  // The lists that make it come before the first event that needs it.
  const Layout& layout() {
    if (layout_) return *layout_;
    layout_lists(records_, layout_.emplace());
    details_.resize(layout_->types.size());
    for (const Lane lane : layout_->lanes) {
      if (static_cast<size_t>(lane.track) >= layout_->tracks.size()) continue;
      const Track& track = layout_->tracks[lane.track];
      if (!track.device && (track.kind == TrackKind::kStream || track.kind == TrackKind::kStreamMarkers)) continue;
      tracks_[std::to_string(lane.thread)] = builder_.track(track.kind, track.process, track.thread, track.device);
      builder_.name_process(track.process, track.process_name);
      builder_.name_thread(track.process, track.thread, track.name);
    }
    return *layout_;
  }

  StringId own(StringId id) {
    const auto found = own_strings_.try_emplace(id);
    if (found.second) found.first->second = profile_.strings.intern(file_strings_[id]);
    return found.first->second;
  }

  SpanId find_span(int64_t id) const {
    const auto found = spans_.find(id);
    return found == spans_.end() ? kNoSpan : builder_.final_span(found->second);
  }

  // A file that was cut off or edited may name spans that it lacks.
  void drop_loose_ends() {
    std::erase_if(profile_.timeline.flows, [](Flow flow) { return flow.from == kNoSpan || flow.to == kNoSpan; });
    std::erase_if(profile_.collectives, [](const Collective& one) { return one.span == kNoSpan; });
    const std::vector<SpanId>& measured = profile_.metrics.span;
    const auto is_whole = [&](const MetricColumn& column) { return column.value.size() == measured.size(); };
    if (std::ranges::count(measured, kNoSpan) > 0 || !std::ranges::all_of(profile_.metrics.columns, is_whole)) {
      profile_.metrics = {};
    }
  }

  const StringPool& file_strings_;
  Profile profile_;
  TimelineBuilder builder_{profile_};
  RecordReader records_{profile_.strings, [this](int64_t id) { return find_span(id); }};
  std::optional<Layout> layout_;
  std::vector<DetailsId> details_;  // By type.
  std::map<std::string, TrackId, std::less<>> tracks_;
  absl::flat_hash_map<StringId, StringId> own_strings_;
  absl::flat_hash_map<int64_t, SpanId> spans_;
  std::vector<std::pair<SpanId, int64_t>> causes_;
};

bool is_exported(const Sample& sample) {
  constexpr size_t kReachOfFirstKey = 64;
  return contains(sample.text.substr(0, kReachOfFirstKey), kVersionKey) && chrome::is_chrome_trace(sample);
}

std::vector<Profile> read_exported(const std::vector<InputFile>& files, const ReadOptions& options) {
  Profile whole{.file = files.front().name()};
  // They finish after the parse: it runs on all cores, and so does finishing.
  std::vector<std::unique_ptr<ProfileReader>> readers;
  const auto take = [&](const Event& event, std::string_view counter_arguments) {
    std::string_view name = whole.strings[event.name];
    if (event.phase == 'M') {
      if (!name.starts_with(kListPrefix)) return;
      name.remove_prefix(kListPrefix.size());
      if (name == kProfileList) readers.push_back(std::make_unique<ProfileReader>(whole.strings, event.arguments));
      if (!readers.empty()) readers.back()->add_list(name, event.arguments);
    } else if (event.phase != 's' && event.phase != 'f') {
      const bool fits =
          !readers.empty() && event.time >= -kLatestTime && event.time <= kLatestTime &&
          (event.phase == 'C' ? readers.back()->add_sample(event, counter_arguments) : readers.back()->add_span(event));
      if (!fits) whole.warnings.report(kForeignEvent, event.offset);
    }
  };
  const Json keys = chrome::parse_trace(files.front(), {.hot_arguments = kHotArguments}, options, whole, take);
  if (keys[kVersionKey].integer() != kVersion) {
    throw FileError(whole.file, fmt::format("it is an exported trace of version {}, and this opscope reads version {}",
                                            keys[kVersionKey].text, kVersion));
  }
  if (readers.empty()) throw FileError(whole.file, "it is an exported trace, but holds no profile");
  std::vector<Profile> profiles;
  for (std::unique_ptr<ProfileReader>& reader : readers) {
    profiles.push_back(std::move(*reader).finish(whole.file));
    reader.reset();
  }
  for (const Warning& one : whole.warnings.all())
    profiles.back().warnings.report({one.code, one.message}, one.offset, one.count);
  return profiles;
}

}  // namespace
}  // namespace exported

const Format kExportedFormat{.name = "opscope", .sniff = exported::is_exported, .read = exported::read_exported};

}  // namespace opscope
