#include "load/graph_replays.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/sequence_match.h"
#include "base/units.h"
#include "model/classify.h"
#include "model/collective_sizes.h"
#include "model/server_marks.h"

namespace opscope {
namespace {

// The kernels of each graph launch, by start.
std::map<std::pair<Nanos, SpanId>, std::vector<SpanId>> replays_of(const Profile& profile) {
  const Spans& spans = profile.timeline.spans;
  std::map<std::pair<Nanos, SpanId>, std::vector<SpanId>> replays;
  for (const SpanRange stream : profile.timeline.spans_on(TrackKind::kStream)) {
    for (const SpanId id : stream) {
      const SpanId launch = spans.cause[id];
      if (launch != kNoSpan && spans.kind[id] != SpanKind::kMemory &&
          profile.class_of(launch).role == CallRole::kGraphLaunch)
        replays[{spans.start[launch], launch}].push_back(id);
    }
  }
  for (auto& replay : replays) std::ranges::stable_sort(replay.second, {}, [&](SpanId id) { return spans.start[id]; });
  return replays;
}

struct Alignment {
  const CapturedPass* pass = nullptr;
  Matches matches;          // A kernel's place in its graph, and its launch's in the pass.
  bool has_shapes = false;  // The pass is known, or likely, to be of the replay's batch size.
};

class ReplayExplainer {
 public:
  ReplayExplainer(const std::vector<CapturedPass>& passes, Profile& profile)
      : profile_(profile), spans_(profile.timeline.spans) {
    const bool has_own = std::ranges::count(passes, profile.identity.rank, &CapturedPass::rank) > 0;
    for (const CapturedPass& pass : passes) {
      if (!has_own || pass.rank == profile.identity.rank) passes_.push_back(&pass);
    }
    std::ranges::stable_sort(passes_, {}, &CapturedPass::tokens);
  }

  // `cursor` is where in its pass the graph before ended, since a model may be replayed in pieces.
  const Alignment& align(const std::vector<SpanId>& kernels, std::optional<int64_t> tokens, size_t cursor) {
    std::vector<Token> names;
    names.reserve(kernels.size());
    for (const SpanId id : kernels) names.push_back(index_of(spans_.name[id]));
    const auto known = alignments_.try_emplace({names, tokens, cursor});
    Alignment& best = known.first->second;
    if (!known.second) return best;

    // A batch is padded to the next size that was captured.
    std::vector<const CapturedPass*> order = passes_;
    const auto next = std::ranges::find_if(order, [&](const CapturedPass* pass) { return pass->tokens >= tokens; });
    const bool has_smaller = next != order.begin() && (*(next - 1))->tokens;
    std::rotate(order.begin(), next, order.end());
    int64_t equals = 0;
    for (const CapturedPass* pass : order) {
      Matches matches = match(kernels, names, *pass, cursor);
      if (cursor > 0 && 10 * matches.size() < 9 * names.size())
        matches = std::max(matches, match(kernels, names, *pass, 0),
                           [](const Matches& a, const Matches& b) { return a.size() < b.size(); });
      equals = matches.size() > best.matches.size() ? 1 : equals + (matches.size() == best.matches.size() ? 1 : 0);
      if (matches.size() > best.matches.size()) best = {pass, std::move(matches)};
    }
    if (2 * best.matches.size() < names.size()) return best = {};
    const std::optional<int64_t> size = best.pass->tokens;
    best.has_shapes = !size || !tokens ? equals == 1
                                       : best.pass == order.front() && *size >= *tokens &&
                                             (has_smaller || *size - *tokens < std::max<int64_t>(8, *size / 8));
    return best;
  }

  void apply(const Alignment& alignment, const std::vector<SpanId>& kernels) {
    size_t last = SIZE_MAX;
    for (const auto& [kernel, launch] : alignment.matches) {
      const CapturedLaunch& from = alignment.pass->launches[launch];
      const bool goes_on = !from.starts_call && std::exchange(last, launch) + 1 == launch;
      last = launch;
      DetailsId& details = spans_.details[kernels[kernel]];
      const auto known =
          details_.try_emplace({details, &from, goes_on, alignment.has_shapes}, profile_.timeline.details.size());
      if (known.second)
        profile_.timeline.details.push_back(
            with_launch(profile_.timeline.details[details], from, goes_on, alignment.has_shapes));
      details = known.first->second;
    }
  }

 private:
  Matches match(const std::vector<SpanId>& kernels, const std::vector<Token>& names, const CapturedPass& pass,
                size_t cursor) {
    if (cursor >= pass.launches.size()) return {};
    if (pass.launches.front().kernel.empty()) return match_by_place(kernels, pass, cursor);
    std::vector<Token>& launched = names_[&pass];
    for (size_t index = launched.size(); index < pass.launches.size(); ++index)
      launched.push_back(index_of(profile_.strings.find(pass.launches[index].kernel).value_or(StringId::kEmpty)));
    Matches matches = match_sequences(names, std::span(launched).subspan(cursor));
    for (auto& one : matches) one.second += cursor;
    return matches;
  }

  // Without names, a graph of the same length must have its matrix work in the same places.
  Matches match_by_place(const std::vector<SpanId>& kernels, const CapturedPass& pass, size_t cursor) const {
    const std::vector<CapturedLaunch>& launches = pass.launches;
    for (size_t first = cursor, end = cursor; first < launches.size(); first = end) {
      for (++end; end < launches.size() && !launches[end].starts_graph;) ++end;
      if (end - first != kernels.size()) continue;
      Matches matches;
      bool fits = true;
      for (size_t index = 0; index < kernels.size() && fits; ++index) {
        const Family family = launches[first + index].family;
        fits = !profile_.class_of(kernels[index]).multiplies || family == Family::kOther || is_matrix_family(family);
        matches.emplace_back(index, first + index);
      }
      if (fits) return matches;
    }
    return {};
  }

  Details with_launch(Details details, const CapturedLaunch& from, bool goes_on, bool has_shapes) {
    StringPool& strings = profile_.strings;
    details.module = strings.intern(from.module);
    details.call_stack = strings.intern(from.stack);
    if (from.op.empty()) return details;
    details.operator_type = strings.intern(from.op);
    details.captured = goes_on ? Captured::kFurtherKernel : Captured::kFirstKernel;
    if (!has_shapes) return details;
    details.input_shapes = strings.intern(from.shapes);
    details.input_types = strings.intern(from.types);
    details.input_values = strings.intern(from.values);
    details.input_strides = strings.intern(from.strides);
    return details;
  }

  Profile& profile_;
  Spans& spans_;
  std::vector<const CapturedPass*> passes_;  // By size.
  std::map<const CapturedPass*, std::vector<Token>> names_;
  std::map<std::tuple<std::vector<Token>, std::optional<int64_t>, size_t>, Alignment> alignments_;
  absl::flat_hash_map<std::tuple<DetailsId, const CapturedLaunch*, bool, bool>, DetailsId> details_;
};

}  // namespace

void explain_replays(const std::vector<CapturedPass>& passes, Profile& profile) {
  const Spans& spans = profile.timeline.spans;
  const std::vector<ServerMark> marks = server_marks(profile);
  ReplayExplainer explainer(passes, profile);
  Nanos total = 0, matched = 0, shaped = 0;
  size_t cursor = 0;
  const ServerBatch* last_batch = nullptr;
  for (const auto& [launch, kernels] : replays_of(profile)) {
    const ServerBatch* batch = batch_during(marks, {launch.first, launch.first + 1});
    if (std::exchange(last_batch, batch) != batch) cursor = 0;
    const Alignment& alignment = explainer.align(kernels,
                                                 batch == nullptr   ? std::nullopt
                                                 : batch->padded_to ? batch->padded_to
                                                                    : batch->tokens,
                                                 cursor);
    explainer.apply(alignment, kernels);
    if (!alignment.matches.empty()) cursor = alignment.matches.back().second + 1;
    for (const SpanId id : kernels) {
      total += spans.duration[id];
      if (profile.timeline.details_of(id).captured == Captured::kNo) continue;
      matched += spans.duration[id];
      shaped += alignment.has_shapes ? spans.duration[id] : 0;
    }
  }
  if (total == 0) return;
  read_operands(profile);
  classify_device_work(profile);
  size_all_reduces_by_shapes(profile);

  std::string message = fmt::format("The capture gives an operator to {} of the time of the kernels in graph replays.",
                                    human_percent(100.0 * matched / total));
  if (matched == 0) message += " It is of another model or build, or its launches differ in number from the kernels.";
  if (shaped < matched)
    message += fmt::format(" Only {} have shapes: for the rest, no capture is known to be of their batch size.",
                           human_percent(100.0 * shaped / total));
  profile.warnings.set_file(profile.file);
  profile.warnings.report({"trace.graph_capture", message});
}

}  // namespace opscope
