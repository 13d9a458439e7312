#include "readers/chrome/dialect.h"
#include "readers/xplane/capture.h"
#include "readers/xplane/forms.h"

namespace opscope::xplane {
namespace {

constexpr Problem kEventLimit{"xplane.event_limit",
                              "The JSON keeps only a million events, and this one has about that many, so its end is "
                              "probably missing. Open the .xplane.pb file."};

class XPlaneDialect : public chrome::Dialect {
 public:
  explicit XPlaneDialect(Capture& capture) : capture_(capture), strings_(capture.recording.profile.strings) {}

  chrome::Syntax syntax() const override { return {.hot_arguments = varying_stats()}; }
  void on_instant(const chrome::Event& event) override { add(event, 0); }
  void on_span(const chrome::Event& event) override { add(event, event.duration); }
  void on_flow(const chrome::Event& /*event*/) override {}

  bool is_near_the_limit() const { return events_ >= 990'000 && events_ <= 1'001'000; }

 private:
  // The names of planes and lines come before their events.
  Line& line_of(const chrome::Event& event) {
    const auto found = lines_.try_emplace({event.process, event.thread});
    if (found.second) {
      const TimelineBuilder& builder = capture_.recording.builder;
      found.first->second = capture_.line(strings_[builder.process_name(event.process)], strings_[event.thread],
                                          strings_[builder.thread_name(event.process, event.thread)]);
    }
    return found.first->second;
  }

  void add(const chrome::Event& event, Nanos duration) {
    ++events_;
    Line& line = line_of(event);
    EventIds ids;
    for (size_t slot = 0; slot < ids.size(); ++slot) ids[slot] = event.hot(slot);
    const auto found = types_.try_emplace({event.name, event.arguments, line.role, ids[kCorrelation].has_value()});
    if (found.second) {
      const Json stats = Json::parse(strings_[event.arguments]).value_or(Json());
      const std::string_view name = strings_[event.name], full_name = stats["long_name"].text;
      found.first->second =
          capture_.type_of(line, {name, full_name.empty() ? name : full_name, stats, ids[kCorrelation].has_value()});
    }
    capture_.add(line, found.first->second, {event.time, event.time + duration}, ids);
  }

  Capture& capture_;
  StringPool& strings_;
  absl::flat_hash_map<std::pair<StringId, StringId>, Line> lines_;
  absl::flat_hash_map<std::tuple<StringId, StringId, LineRole, bool>, EventType> types_;
  int64_t events_ = 0;
};

}  // namespace

Profile read_json(const InputFile& file, const ReadOptions& options) {
  Capture capture(file);
  XPlaneDialect dialect(capture);
  chrome::read_trace(file, options, dialect, capture.recording.profile, capture.recording.builder);
  if (dialect.is_near_the_limit()) capture.recording.profile.warnings.report(kEventLimit);
  Profile profile = std::move(capture).finish();
  // The JSON numbers its planes otherwise than devices, and may put the host's name before theirs.
  for (Track& track : profile.timeline.tracks) track.process_name = StringId::kEmpty;
  return profile;
}

}  // namespace opscope::xplane
