#include "views/memory/out_of_memory.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "base/units.h"
#include "views/common/tally.h"
#include "views/memory/records.h"
#include "views/memory/segments.h"

namespace opscope {
namespace {

Value cause_value(RefusalCause cause) {
  return cause == RefusalCause::kUntold ? Value() : cause == RefusalCause::kCapacity ? "capacity" : "fragmentation";
}

int64_t cached_bytes(const Refusal& figures) {
  return figures.reserved == kUnknown || figures.allocated == kUnknown ? kUnknown
                                                                       : figures.reserved - figures.allocated;
}

std::string refusal_title(const RefusedRequest& request) {
  const Refusal& figures = request.figures;
  const std::string who = request.source.ends_with(": " + request.owner)
                              ? request.source
                              : fmt::format("{}{}", request.owner.empty() ? "the program" : request.owner,
                                            request.source.empty() ? "" : " at " + request.source);
  std::string title = fmt::format("Out of memory on {}{}: {} asked for {}", request.place,
                                  request.step ? fmt::format(" in step {}", *request.step) : "", who,
                                  figures.bytes == kUnknown ? "more" : human_bytes(figures.bytes));
  if (!request.counted_per.empty() && figures.bytes != kUnknown) title += " a " + request.counted_per;
  if (figures.allocated != kUnknown) title += fmt::format(" while {} were held", human_bytes(figures.allocated));
  if (request.cause() != RefusalCause::kUntold)
    title += fmt::format(". The cause is {}", exact_text(cause_value(request.cause())));
  return title;
}

std::string capacity_text(const RefusedRequest& request) {
  const Refusal& figures = request.figures;
  const std::string shortfall = human_bytes(request.shortfall().value_or(0));
  if (figures.device_free == kUnknown || cached_bytes(figures) == kUnknown)
    return fmt::format("That is at least {} more than its {}.", shortfall, human_bytes(request.capacity.value_or(0)));
  return fmt::format("Only {} were free, so it is {} short.", human_bytes(cached_bytes(figures) + figures.device_free),
                     shortfall);
}

std::string fragmentation_text(const RefusedRequest& request) {
  const Refusal& figures = request.figures;
  std::string text = fmt::format("There was room: {} were {}", human_bytes(cached_bytes(figures)),
                                 request.counted_per.empty() ? "reserved but unused" : "free");
  if (figures.device_free > 0) text += fmt::format(" and {} free on the device", human_bytes(figures.device_free));
  text += figures.largest_free == kUnknown
              ? ", but in no piece that the request could use."
              : fmt::format(", but the largest free piece was {}.", human_bytes(figures.largest_free));
  if (figures.has_separate_pools) text += " A free piece serves only its own stream and pool, and there are several.";
  if (!request.counted_per.empty())
    return text + " Deallocate tensors that are no longer used, or pack the others together with ttnn.reallocate.";
  return request.has_expandable_segments
             ? text + " Segments are already expandable, so try empty_cache() before this point."
             : text;
}

std::string untold_text(const RefusedRequest& request) {
  const Refusal& figures = request.figures;
  if (!request.counted_per.empty())
    return "The report does not tell capacity from fragmentation; `opscope buffers` shows what lay there.";
  if (figures.device_free != kUnknown)
    return fmt::format("The device had {} free, so look for a limit such as set_per_process_memory_fraction.",
                       human_bytes(figures.device_free));
  if (!request.device) return "The profile does not say how much the host had free.";
  return "The profile does not say how much the device had free, which other processes may have taken, so it cannot "
         "tell "
         "capacity from fragmentation. A snapshot can: use `opscope.record_memory`.";
}

std::string holders_text(const RefusedRequest& request) {
  constexpr size_t kMostNamed = 3;
  std::vector<std::string> named;
  for (const HeldMemory& held : std::span(request.holders).first(std::min(kMostNamed, request.holders.size())))
    named.push_back(fmt::format("{} ({})", short_source(held.source), human_bytes(held.bytes)));
  if (named.empty()) return "";
  const bool pins = request.cause() == RefusalCause::kFragmentation && request.figures.largest_free != kUnknown &&
                    request.counted_per.empty();
  return fmt::format(" {} {}.", pins ? "The free pieces share segments with blocks of" : "Most was held by",
                     join(named, "; "));
}

std::string remedies_text(const RefusedRequest& request, std::vector<Remedy> remedies) {
  constexpr size_t kMostNamed = 2;
  std::ranges::stable_sort(remedies, std::greater<>(), [&](const Remedy& one) {
    return std::pair(is_enough(one, request), one.is_of_reserve == (request.cause() == RefusalCause::kFragmentation));
  });
  std::string text;
  for (const Remedy& one : std::span(remedies).first(std::min(kMostNamed, remedies.size()))) {
    const std::optional<bool> enough = is_enough(one, request);
    text += fmt::format(" {}: saves {}{}{}.", one.action, one.is_of_reserve ? "up to " : "", human_bytes(one.saves),
                        !enough   ? ""
                        : *enough ? ", enough for this request"
                                  : ", not enough by itself");
  }
  return text;
}

}  // namespace

RefusalCause RefusedRequest::cause() const {
  constexpr int64_t kLargestRounding = 20
                                       << 20;  // PyTorch takes up to this much from the device for a smaller request.
  if (figures.bytes == kUnknown) return RefusalCause::kUntold;
  const int64_t cached = cached_bytes(figures);
  if (cached != kUnknown && figures.device_free != kUnknown) {
    if (cached + figures.device_free < figures.bytes) return RefusalCause::kCapacity;
    const bool would_fit = counted_per.empty()
                               ? cached < figures.bytes && figures.device_free >= figures.bytes + kLargestRounding
                               : figures.largest_free >= figures.bytes;
    return would_fit ? RefusalCause::kUntold : RefusalCause::kFragmentation;
  }
  if (capacity > 0 && std::max<int64_t>(figures.allocated, 0) + figures.bytes > *capacity)
    return RefusalCause::kCapacity;
  return cached >= figures.bytes ? RefusalCause::kFragmentation : RefusalCause::kUntold;
}

std::optional<int64_t> RefusedRequest::shortfall() const {
  if (cause() != RefusalCause::kCapacity) return std::nullopt;
  if (cached_bytes(figures) != kUnknown && figures.device_free != kUnknown)
    return figures.bytes - cached_bytes(figures) - figures.device_free;
  return std::max<int64_t>(figures.allocated, 0) + figures.bytes - capacity.value_or(0);
}

std::vector<RefusedRequest> refused_requests(const Scope& scope, const SpaceUse& use, const BlockOwners& owners) {
  const Profile& profile = scope.profile();
  const MemorySpace& space = profile.memory[use.index];
  std::vector<RefusedRequest> requests;
  if (space.refusals.empty()) return requests;
  Nanos last_allocation = kUnknown;
  for (const Allocation& block : space.allocations) last_allocation = std::max(last_allocation, block.allocated_at);
  for (const Refusal& refusal : space.refusals) {
    if (!scope.contains_time(refusal.time)) continue;
    const Allocation asker{
        .allocated_at = refusal.time, .allocated_by = refusal.asked_by, .owner_name = refusal.owner_name};
    const std::string_view owner = owners.allocator(asker);
    requests.push_back({.rank = use.rank,
                        .capture = use.capture,
                        .space = use.index,
                        .device = use.device,
                        .space_name = use.name,
                        .place = use.place(),
                        .counted_per = use.counted_per,
                        .capacity = use.capacity,
                        .figures = refusal,
                        .time = space.lacks_times ? Value() : Value(refusal.time - memory_origin(profile, space)),
                        .step = owners.step(refusal.time),
                        .owner = std::string(owner == kNoOperator ? "" : owner),
                        .source = refusal.stack != StringId::kEmpty
                                      ? place_of_stack(profile.strings[refusal.stack]).text()
                                      : std::string(owners.source(asker)),
                        .was_survived = last_allocation > refusal.time,
                        .has_expandable_segments = space.has_expandable_segments});
  }
  return requests;
}

void add_holders(const MemorySpace& space, const BlockOwners& owners, RefusedRequest& request) {
  Refusal& figures = request.figures;
  std::vector<size_t> blocks;
  for (const ReservedSegment& segment :
       space.is_snapshot ? segments_at(space, figures.time) : std::vector<ReservedSegment>()) {
    figures.largest_free = std::max(figures.largest_free, segment.largest_free);
    const bool is_mostly_free = segment.allocated < segment.addresses.length() / 2;
    if (is_mostly_free && request.cause() == RefusalCause::kFragmentation)
      blocks.insert(blocks.end(), segment.blocks.begin(), segment.blocks.end());
  }
  int64_t unlisted = 0;
  if (blocks.empty()) {
    unlisted = request.counted_per.empty() ? std::max<int64_t>(figures.allocated, 0) : 0;
    for (size_t index = 0; index < space.allocations.size(); ++index) {
      const Allocation& block = space.allocations[index];
      if (block.allocated_at <= figures.time && end_of_life(block) > figures.time) blocks.push_back(index);
    }
  }
  std::map<std::string_view, int64_t> held;
  for (const size_t index : blocks) {
    const Allocation& block = space.allocations[index];
    const std::string_view source = owners.source(block), owner = owners.allocator(block);
    held[!source.empty() ? source : !owner.empty() ? owner : kFromBefore] += block.bytes;
    unlisted -= block.bytes;
  }
  if (unlisted > 0) held[kFromBefore] += unlisted;
  for (const auto& [source, bytes] : held) request.holders.push_back({.source = std::string(source), .bytes = bytes});
  std::ranges::stable_sort(request.holders, std::greater<>(), &HeldMemory::bytes);
}

std::optional<bool> is_enough(const Remedy& remedy, const RefusedRequest& request) {
  // The shortfall already counts all that is cached as free.
  if (remedy.is_of_reserve && request.cause() != RefusalCause::kUntold)
    return request.cause() == RefusalCause::kFragmentation;
  const std::optional<int64_t> shortfall = request.shortfall();
  return shortfall ? std::optional(remedy.saves >= *shortfall) : std::nullopt;
}

Finding out_of_memory_finding(const std::vector<RefusedRequest>& requests, const std::vector<Remedy>& remedies) {
  const RefusedRequest& request = requests.back();
  const Refusal& figures = request.figures;
  std::string advice = request.cause() == RefusalCause::kCapacity        ? capacity_text(request)
                       : request.cause() == RefusalCause::kFragmentation ? fragmentation_text(request)
                                                                         : untold_text(request);
  advice += holders_text(request) + remedies_text(request, remedies);
  if (requests.size() > 1) advice += fmt::format(" This is the last of {} requests that failed.", requests.size());
  if (request.was_survived) advice += " The program caught the error and went on.";
  return {.rule = "memory.out-of-memory",
          .title = refusal_title(request),
          .advice = std::move(advice),
          .rank = request.rank,
          .evidence = {{"cause", cause_value(request.cause())},
                       {"device", request.device},
                       {"space", request.space_name},
                       {"step", request.step},
                       {"operator", text_or_null(request.owner)},
                       {"source", text_or_null(request.source)},
                       {"requested_bytes", known_or_null(figures.bytes)},
                       {"allocated_bytes", known_or_null(figures.allocated)},
                       {"reserved_bytes", known_or_null(figures.reserved)},
                       {"device_free_bytes", known_or_null(figures.device_free)},
                       {"largest_free_bytes", known_or_null(figures.largest_free)},
                       {"capacity_bytes", request.capacity},
                       {"short_by_bytes", request.shortfall()}},
          .stops_job = true};
}

Table refusals_table(const std::vector<RefusedRequest>& requests) {
  Table table{.name = "out_of_memory",
              .title = "Requests that failed",
              .columns = space_columns({{"requested_bytes", Unit::kBytes, "Asked for"},
                                        {"allocated_bytes", Unit::kBytes, "Held"},
                                        {"reserved_bytes", Unit::kBytes, "Reserved"},
                                        {"device_free_bytes", Unit::kBytes, "Free on the device", kOptional},
                                        {"cause", Unit::kText, "Cause"},
                                        {"operator", Unit::kText, "By", kOptional},
                                        {"source", Unit::kText, "In", kOptional},
                                        {"step", Unit::kId, "Step", kDetail},
                                        {"time_ns", Unit::kNanos, "Time", kDetail},
                                        {"survived", Unit::kBoolean, "Went on", kDetail}}),
              .text_rows = requests.size() > 1 ? 8U : 0U};
  for (const RefusedRequest& one : requests) {
    const Refusal& figures = one.figures;
    table.add_row({one.rank, one.capture, one.device, one.space_name, known_or_null(figures.bytes),
                   known_or_null(figures.allocated), known_or_null(figures.reserved),
                   known_or_null(figures.device_free), cause_value(one.cause()), text_or_null(one.owner),
                   text_or_null(one.source), one.step, one.time, one.was_survived});
  }
  return table;
}

}  // namespace opscope
