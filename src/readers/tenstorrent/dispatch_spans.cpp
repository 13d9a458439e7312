#include "readers/tenstorrent/dispatch_spans.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include <algorithm>

#include <cmath>
#include "base/json_writer.h"
#include "base/text.h"
#include "model/graph.h"

namespace opscope::ttnn {
namespace {

// Firmware envelopes overlap even in a sequential run, so a kernel is drawn back from its firmware's end. Rows without
// cycles follow each other by their gaps.
std::vector<Nanos> kernel_starts(const OperationsTable& table, const DeviceClocks& clocks) {
  std::vector<Nanos> starts(table.log.calls.size());
  std::map<int64_t, Nanos> ends;
  for (size_t index = 0; index < starts.size(); ++index) {
    const OperatorCall& one = table.log.calls[index];
    if (one.place != CallPlace::kDevice || !one.time) continue;
    Nanos& end = ends[one.device.value_or(0)];
    const std::optional<int64_t> cycles = table.end_cycles[index];
    starts[index] = cycles && clocks.megahertz ? clocks.unshifted(*cycles) - *one.time
                                               : end + std::max<Nanos>(one.gap.value_or(0), 0);
    end = std::min(starts[index] + *one.time, kLatestTime / 4);
  }
  return starts;
}

// A generic operation, such as BinaryNg, names its function in an attribute: "BinaryOpType::ADD". Empty if none does.
std::string_view function_in(std::string_view attributes) {
  for (const std::string_view key : {"BinaryOpType::", "UnaryOpType::", "LayerNormType::", "ReduceOpMath::"}) {
    const size_t at = attributes.find(key);
    if (at == attributes.npos) continue;
    const std::string_view rest = attributes.substr(at + key.size());
    return rest.substr(0, rest.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"));
  }
  return {};
}

int64_t bytes_in_dram(const OperatorSetup& setup) {
  double bytes = 0;
  for (const std::vector<PlacedTensor>* side : {&setup.inputs, &setup.outputs}) {
    for (const PlacedTensor& tensor : *side)
      bytes += tensor.in_dram ? static_cast<double>(tensor.bytes.value_or(0)) : 0;
  }
  return std::llround(std::min(bytes, 1e18));
}

Details details_of(const OperatorSetup& setup, const OperatorCall& dispatch, StringPool& strings) {
  const auto describe = [&](const std::vector<PlacedTensor>& tensors, StringId& shapes, StringId& types) {
    std::vector<std::string> shape_list, type_list;
    for (const PlacedTensor& tensor : tensors) {
      shape_list.push_back(shape_text(tensor.shape));
      type_list.emplace_back(strings[tensor.dtype]);
    }
    if (!tensors.empty()) shapes = strings.intern("[" + join(shape_list, ",") + "]");
    types = strings.intern(join(type_list, ","));
  };
  Details details{.category = strings.intern(category_name(setup.category))};
  // A matmul's attributes name the activation that is fused into it.
  if (setup.product == ProductKind::kNone)
    details.operator_type = strings.intern(function_in(strings[setup.attributes]));
  describe(setup.inputs, details.input_shapes, details.input_types);
  describe(setup.outputs, details.output_shapes, details.output_types);
  details.stated_flops = setup.flops;
  details.stated_bytes = static_cast<double>(setup.dram_bytes.value_or(bytes_in_dram(setup)));
  if (setup.product != ProductKind::kNone) details.fidelity = setup.fidelity;
  if (dispatch.cores) details.kernel.grid = strings.intern(fmt::format("[{}]", *dispatch.cores));
  std::string arguments;
  JsonWriter out(arguments);
  out.begin_object()
      .key("Math fidelity")
      .text(strings[setup.fidelity])
      .key("Attributes")
      .text(strings[setup.attributes])
      .end_object();
  details.arguments = strings.intern(arguments);
  return details;
}

}  // namespace

void add_dispatch_spans(OperationsTable& table, DeviceClocks& clocks, Profile& profile, TimelineBuilder& builder) {
  OperatorCalls& log = table.log;
  StringPool& strings = profile.strings;
  const std::vector<Nanos> starts = kernel_starts(table, clocks);
  for (size_t index = 0; index < starts.size(); ++index) {
    const OperatorCall& one = log.calls[index];
    if (one.place != CallPlace::kDevice || !one.time || !one.host_start || one.is_suspect) continue;
    const Nanos offset = *one.host_start - starts[index];
    Nanos& known = clocks.offsets.try_emplace(one.device.value_or(0), offset).first->second;
    known = std::max(known, offset);
  }
  const TrackId host = builder.track(TrackKind::kThread, strings.intern("Host"), strings.intern("Dispatch"));
  absl::flat_hash_map<std::pair<uint32_t, int64_t>, DetailsId> known_details;
  for (size_t index = 0; index < starts.size(); ++index) {
    OperatorCall& one = log.calls[index];
    const OperatorSetup& setup = log.setup_of(one);
    DetailsId& details = known_details[{one.setup, one.cores.value_or(0)}];
    if (details == kNoDetails) details = builder.add_details(details_of(setup, one, strings));
    if (one.host_start && !one.is_replayed) {
      const SpanKind kind = one.place == CallPlace::kSignpost ? SpanKind::kInstant : SpanKind::kOperator;
      one.host_span = builder.add_span({host, setup.name, kind, *one.host_start, one.host_time.value_or(0), details});
    }
    if (one.place != CallPlace::kDevice || !one.time) continue;
    const int64_t device = one.device.value_or(0);
    const TrackId stream = builder.track(
        TrackKind::kStream, strings.intern(fmt::format("Device {}", device)),
        strings.intern(one.sub_device ? fmt::format("Sub-device {}", *one.sub_device) : "Operations"), device);
    const bool only_communicates = setup.waits_for_peers && setup.product == ProductKind::kNone;
    one.span = builder.add_span({stream, setup.name, only_communicates ? SpanKind::kCommunication : SpanKind::kCompute,
                                 starts[index] + clocks.time(device, 0), *one.time, details});
    if (one.host_span == kNoSpan) continue;
    builder.ties().add(TieKind::kLaunch, TieEnd::kCause, index, one.host_span);
    builder.ties().add(TieKind::kLaunch, TieEnd::kEffect, index, one.span);
  }
}

void finish_dispatches(OperatorCalls& log, const TimelineBuilder& builder, Profile& profile) {
  const Spans& spans = profile.timeline.spans;
  for (OperatorCall& one : log.calls) {
    one.span = builder.final_span(one.span);
    one.host_span = builder.final_span(one.host_span);
    if (one.span == kNoSpan || spans.kind[one.span] != SpanKind::kCommunication) continue;
    const OperatorSetup& setup = log.setup_of(one);
    const std::string_view operation = collective_operation_in(profile.strings[setup.name]);
    profile.collectives.push_back({.span = one.span,
                                   .operation = profile.strings.intern(operation),
                                   .bytes = std::max(setup.input(0).bytes, setup.output(0).bytes)});
  }
  std::ranges::stable_sort(profile.collectives, {}, [&](const Collective& one) { return spans.start[one.span]; });
}

}  // namespace opscope::ttnn
