#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/error.h"
#include "model/partitions.h"
#include "readers/edge/edge.h"
#include "readers/edge/inferences.h"
#include "readers/graph/file_bytes.h"
#include "readers/graph/flat_table.h"

namespace opscope {
namespace edge {
namespace {

constexpr Problem kAssumedUnit{
    "etdump.assumed_unit",
    "The file does not state its unit of time. Ticks are taken for nanoseconds, as on Linux and Android, unless "
    "--clock-mhz gives the rate of a microcontroller's cycles."};
constexpr Problem kBadEventTime{"etdump.bad_time", "Events without a usable start and end were left out."};
constexpr Problem kRawDelegateEvent{"etdump.delegate_values",
                                    "Events of a delegate that hold a value, or are on another clock, are not on the "
                                    "timeline. `opscope npu` lists them."};

enum ProfileEventField { kEventName, kChain, kInstruction, kDebugNumber, kDebugName, kStartTime = 6, kEndTime };

constexpr std::string_view kNativeCall = "native_call_";

struct DumpEvent {
  std::string name;
  bool is_of_delegate = false;
  std::pair<int32_t, int32_t> place;  // Its chain and instruction.
  Interval time;
};

std::optional<DumpEvent> dump_event(const FlatTable& stored) {
  constexpr uint64_t kWrap = uint64_t{1} << 32;
  const auto or_none = [&](int field) { return stored.has(field) ? stored.number<int32_t>(field) : -1; };
  const auto start = stored.number<uint64_t>(kStartTime);
  auto end = stored.number<uint64_t>(kEndTime);
  if (end < start && start < kWrap) end += kWrap;
  if (end < start || end > kLatestTime / 2 || end - start > kLongestDuration) return std::nullopt;
  DumpEvent event{std::string(stored.bytes(kEventName)),
                  stored.has(kDebugName) || or_none(kDebugNumber) != -1,
                  {stored.number<int32_t>(kChain), or_none(kInstruction)},
                  {static_cast<Nanos>(start), static_cast<Nanos>(end)}};
  if (!stored.bytes(kDebugName).empty()) event.name = stored.bytes(kDebugName);
  if (event.name.empty() && event.is_of_delegate) event.name = fmt::format("Delegate event {}", or_none(kDebugNumber));
  return event;
}

class DumpReader {
 public:
  explicit DumpReader(Profile& profile)
      : profile_(profile),
        strings_(profile.strings),
        builder_(profile),
        track_(builder_.track(TrackKind::kThread, strings_.intern("ExecuTorch"), strings_.intern("Runtime"))) {}

  void read_run(const FlatTable& run) {
    std::vector<DumpEvent> events;
    for (const FlatTable& any : run.tables(3)) {
      if (!any.has(0)) continue;  // An allocation, or a tensor's values.
      std::optional<DumpEvent> event = dump_event(any.table(0));
      event ? events.push_back(std::move(*event)) : profile_.warnings.report(kBadEventTime);
    }
    // Events are listed as they end, so what lies inside a call comes just before it.
    std::map<std::pair<int32_t, int32_t>, std::vector<DumpEvent>> inside;
    for (DumpEvent& event : events) {
      if (event.is_of_delegate && event.time.start == 0) {
        add_value(event);
        continue;
      }
      unwrap(event.time);
      if (event.is_of_delegate || event.name.starts_with(kNativeCall)) {
        inside[event.place].push_back(std::move(event));
      } else if (event.name == "OPERATOR_CALL") {
        add_operator(event, std::exchange(inside[event.place], {}));
      } else if (event.name == "DELEGATE_CALL") {
        add_delegate(event, std::exchange(inside[event.place], {}));
      } else {
        add_other(event);
      }
    }
    for (const auto& orphans : inside) {
      for (const DumpEvent& event : orphans.second)
        event.is_of_delegate ? add_value(event) : add_operator(event, {event});
    }
  }

  void finish() && {
    if (!has_spans_) {
      throw FileError(profile_.file,
                      "it is an ETDump without timed events; build the runtime with EXECUTORCH_ENABLE_EVENT_TRACER=ON");
    }
    profile_.warnings.report(kAssumedUnit);
    inferences_.costs.may_be_cycles = true;
    finish_profile(std::move(inferences_), profile_, builder_);
  }

 private:
  // A 32-bit counter starts again from 0. Ends never go back, so a great fall means that it did.
  void unwrap(Interval& time) {
    constexpr Nanos kWrap = Nanos{1} << 32;
    if (time.start >= kWrap) return;
    const Nanos turns = std::max<Nanos>(last_end_ - time.end + kWrap / 2, 0) / kWrap;
    time = {time.start + turns * kWrap, time.end + turns * kWrap};
    if (time.end < kLatestTime / 2) last_end_ = time.end;
  }

  SpanId add_span(std::string_view name, SpanKind kind, Interval time, DetailsId details = kNoDetails,
                  SpanRole role = SpanRole::kNone) {
    has_spans_ = true;
    return builder_.add_span({track_, strings_.intern(name), kind, time.start, time.length(), details, role});
  }

  void add_other(const DumpEvent& event) {
    has_spans_ = true;
    if (event.name != "Method::execute") return add_aside(event.name, event.time, profile_, builder_);
    inferences_.windows.push_back(event.time);
    add_span(event.name, SpanKind::kStep, event.time);
  }

  // `node` is the name that the reader of .pte files gives the instruction.
  OperatorCall add_call(const DumpEvent& call, std::string_view name, std::string_view type, const std::string& node,
                        std::string_view unit) {
    DetailsId& details = details_[strings_.intern(node)];
    if (details == kNoDetails) {
      details =
          builder_.add_details({.category = strings_.intern(unit),
                                .arguments = strings_.intern(fmt::format(R"({{"instruction":{}}})", call.place.second)),
                                .operator_type = strings_.intern(type)});
    }
    return {.op = strings_.intern(node),
            .op_type = strings_.intern(name),
            .kernel = strings_.intern(name),
            .unit = strings_.intern(unit),
            .span = add_span(name, SpanKind::kOperator, call.time, details),
            .time = call.time.length()};
  }

  void add_operator(const DumpEvent& call, const std::vector<DumpEvent>& inside) {
    const bool is_named = !inside.empty() && inside.back().name.starts_with(kNativeCall);
    const std::string name = is_named ? inside.back().name.substr(kNativeCall.size()) : call.name,
                      type = name.substr(0, name.find('.'));
    inferences_.costs.calls.push_back(
        add_call(call, name, type, fmt::format("{}_{}", type, call.place.second), kCpuUnit));
  }

  void add_delegate(const DumpEvent& call, const std::vector<DumpEvent>& inside) {
    OperatorCall rest = add_call(call, call.name, "graph", delegate_call_name(call.place.second), "Delegate");
    for (const DumpEvent& event : inside) {
      if (event.time.start < call.time.start || event.time.end > call.time.end || event.time.length() > rest.time) {
        add_value(event);
        continue;
      }
      OperatorCall& part = inferences_.costs.calls.emplace_back(rest);
      part.kernel = strings_.intern(event.name);
      part.span = add_span(event.name, SpanKind::kOther, event.time, kNoDetails, SpanRole::kOtherPhase);
      part.time = event.time.length();
      *rest.time -= *part.time;
    }
    rest.kernel = strings_.intern("(not reported by the delegate)");
    inferences_.costs.calls.push_back(rest);
  }

  // QNN starts each at 0 and ends it at a value: cycles, unless the name says otherwise.
  void add_value(const DumpEvent& event) {
    profile_.warnings.report(kRawDelegateEvent);
    const int64_t value = event.time.length();
    const bool is_no_time = event.name.ends_with("(bytes)") || event.name.ends_with("(count)");
    RuntimePhase phase{std::ssize(inferences_.windows),
                       strings_.intern(is_no_time ? fmt::format("{}: {}", event.name, value) : event.name)};
    if (event.name.ends_with("(us)")) {
      phase.microseconds = static_cast<double>(value);
    } else if (event.time.start != 0) {
      phase.microseconds = static_cast<double>(value) / 1000;
    } else if (!is_no_time) {
      phase.cycles = value;
    }
    inferences_.costs.phases.push_back(phase);
  }

  Profile& profile_;
  StringPool& strings_;
  TimelineBuilder builder_;
  TrackId track_;
  Inferences inferences_;
  std::map<StringId, DetailsId> details_;
  Nanos last_end_ = 0;
  bool has_spans_ = false;
};

bool has_dump_mark(std::string_view bytes, size_t at) {
  return bytes.size() >= at + 4 && bytes.substr(at, 4) == "ED00";
}

std::vector<Profile> read_dump(const std::vector<InputFile>& files, const ReadOptions& /*options*/) try {
  const FileBytes file(files.front());
  std::string_view bytes = file.view();
  if (has_dump_mark(bytes, 8)) {
    if (number_at<uint32_t>(bytes, 0) > bytes.size() - 4) throw Malformed("it is cut off");
    bytes.remove_prefix(4);
  }
  std::vector<Profile> profiles;
  DumpReader reader(profiles.emplace_back(new_profile(files.front().name(), kEtDumpFormat.name, "ExecuTorch")));
  for (const FlatTable& run : FlatTable::root_of(bytes).tables(1)) reader.read_run(run);
  std::move(reader).finish();
  return profiles;
} catch (const Malformed& error) {
  throw FileError(files.front().name(), fmt::format("this ETDump cannot be read: {}", error.what()));
}

// The offset before the mark is small, so text never passes.
bool sniff_dump(const Sample& sample) {
  return (has_dump_mark(sample.bytes, 4) || has_dump_mark(sample.bytes, 8)) &&
         sample.bytes.substr(0, 16).find('\0') != sample.bytes.npos;
}

}  // namespace
}  // namespace edge

const Format kEtDumpFormat{
    .name = "etdump", .sniff = edge::sniff_dump, .read = edge::read_dump, .has_one_process = true};

}  // namespace opscope
