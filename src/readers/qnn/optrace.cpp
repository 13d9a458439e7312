#include "readers/qnn/optrace.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "base/numbers.h"
#include "base/text.h"
#include "io/json.h"
#include "readers/chrome/trace_parser.h"

namespace opscope::qnn {
namespace {

constexpr int64_t kFirstPhaseThread = 100'000;
constexpr int64_t kScale = 1000;  // The parser takes the cycles for microseconds.

// The member under its name in layout 1.0 or 1.1.
const Json& either(const Json& arguments, std::string_view older, std::string_view newer) {
  return arguments[older].is_null() ? arguments[newer] : arguments[older];
}

class OptraceReader {
 public:
  OptraceReader(Profile& profile, TimelineBuilder& builder, Recording& recording)
      : strings_(profile.strings), builder_(builder), recording_(recording) {}

  void take(const chrome::Event& event, std::string_view counter) {
    const bool is_timed = event.time >= 0 && event.time < kLatestTime;
    if (event.phase == 'M' && strings_[event.name] == "process_name") name_process(event);
    if (event.phase == 'X' && is_timed && event.duration >= 0 && event.duration < kLatestTime) events_.push_back(event);
    if (event.phase != 'C' || !is_timed) return;
    const std::optional<double> bytes = Json::parse(counter).value_or(Json())[""].number();
    if (bytes) builder_.add_counter_sample(strings_.intern("Core 0"), event.name, event.time / kScale, *bytes);
    if (bytes && strings_[event.name] == "VTCM alloc")
      recording_.costs.peak_local_bytes =
          std::max<int64_t>(recording_.costs.peak_local_bytes.value_or(0), std::llround(*bytes));
  }

  // Each operator is written twice, and only the names of processes, which may come last, tell which is which.
  void finish() {
    for (const chrome::Event& event : events_) {
      if (!cores_.contains(event.process) && strings_[event.process] != "0") continue;
      const Json arguments = Json::parse(strings_[event.arguments]).value_or(Json());
      const int64_t thread = parse_integer(strings_[event.thread]).value_or(0);
      if (thread >= kMainThread && thread < kFirstPhaseThread) {
        add_work(event, thread, arguments);
      } else {
        add_phase(event, arguments);
      }
    }
  }

 private:
  void name_process(const chrome::Event& event) {
    const Json arguments = Json::parse(strings_[event.arguments]).value_or(Json());
    const std::string_view name = arguments["name"].text;
    if (name.starts_with("QNN::"))
      operators_[static_cast<uint32_t>(parse_op_id(arguments["opid"].text))] = strings_.intern(name.substr(5));
    if (name.starts_with("Core ") && name.ends_with(" Overview"))
      cores_[event.process] = parse_integer(split(name, ' ')[1]).value_or(0);
  }

  void add_work(const chrome::Event& event, int64_t thread, const Json& arguments) {
    const std::vector<Json>& flags =
        (arguments["flags"].is_null() ? arguments["Flags"] : arguments["flags"]["flags"]).items;
    const auto has = [&](std::string_view flag) {
      return std::ranges::any_of(flags, [&](const Json& one) { return contains(one.text, flag); });
    };
    Work work{.start = event.time / kScale,
              .core = cores_.contains(event.process) ? cores_[event.process] : 0,
              .thread = thread,
              .id = parse_op_id(either(arguments, "opid", "ID").text),
              .uses_vector_unit = has("uses_hvx"),
              .arguments = event.arguments};
    work.moves_data = !has("uses_h") && (has("dma") || contains(lower(strings_[event.name]), "dma"));
    const auto op_id = static_cast<uint32_t>(work.id);
    const StringId op = !arguments["QNN Op Name"].is_null() ? strings_.intern(arguments["QNN Op Name"].text)
                        : operators_.contains(op_id)        ? operators_[op_id]
                                                            : strings_.intern(fmt::format("opid {}", op_id));
    work.cost = {.op = op,
                 .op_type = strings_.intern(arguments["QNN Op Type"].text),
                 .kernel = event.name,
                 .unit = strings_.intern(thread_label(work.core, thread)),
                 .time = event.duration / kScale,
                 .uses_matrix_unit = has("uses_hmx")};
    recording_.first_cycle =
        std::min(recording_.first_cycle.value_or(INT64_MAX), arguments["Start Cycle"].integer().value_or(work.start));
    recording_.work.push_back(work);
  }

  void add_phase(const chrome::Event& event, const Json& arguments) {
    const auto stretch = [&](std::string_view clock) -> std::optional<Interval> {
      const auto end = [&](std::string_view which) {
        return either(arguments, fmt::format("{}_{}", which, clock), fmt::format("stat_{}_{}", which, clock)).integer();
      };
      if (!(end("start") >= 0 && end("end") >= end("start") && end("end") < kLatestTime / 64)) return std::nullopt;
      return Interval{*end("start"), *end("end")};
    };
    const std::optional<Interval> ticks = stretch("ticks"), cycles = stretch("cycles");
    if (!ticks || !cycles) return;
    // An optrace repeats the phases of its own inference from the run trace.
    const auto is_same = [&](const TimedPhase& known) { return known.name == event.name && known.ticks == *ticks; };
    if (std::ranges::none_of(std::span(recording_.timed_phases).first(known_phases_), is_same))
      recording_.timed_phases.push_back({event.name, *ticks, *cycles});
  }

  StringPool& strings_;
  TimelineBuilder& builder_;
  Recording& recording_;
  size_t known_phases_ = recording_.timed_phases.size();
  std::vector<chrome::Event> events_;
  std::map<uint32_t, StringId> operators_;
  std::map<StringId, int64_t> cores_;
};

}  // namespace

void read_optrace(const InputFile& file, const ReadOptions& options, Profile& profile, TimelineBuilder& builder,
                  Recording& recording) {
  OptraceReader reader(profile, builder, recording);
  chrome::parse_trace(file, {}, options, profile,
                      [&](const chrome::Event& event, std::string_view counter) { reader.take(event, counter); });
  reader.finish();
}

}  // namespace opscope::qnn
