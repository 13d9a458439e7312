#include "readers/chrome/trace_parser.h"

#include <fmt/core.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "base/error.h"
#include "base/parallel.h"
#include "base/text.h"
#include "io/json_scan.h"
#include "readers/chrome/event_decoder.h"
#include "readers/chrome/new_arguments.h"
#include "readers/chrome/piece_cutter.h"
#include "readers/chrome/record_repair.h"
#include "readers/chrome/trace_head.h"
#include "readers/common/repair_problems.h"

// Pieces are parsed on the guess that each starts at a record. The first does; and a piece that starts at a record and
// is used up shows that the next does too. Otherwise its rest is carried over, and the next is parsed again behind it.

namespace opscope::chrome {
namespace {

constexpr Problem kUnclosedArray{"trace.unclosed_array",
                                 "The event array is never closed. No record is cut, but later ones may be missing."};
constexpr Problem kTrailingText{"trace.trailing_text",
                                "Text after the end of the trace was not read; it may be a second trace."};

// One piece on its way through the pipeline.
struct Slot {
  Slot(const Syntax& syntax, bool with_groups) : decoder(syntax), new_arguments(syntax) {
    if (with_groups) groups.emplace();
  }

  void parse() {
    is_delivered = false;
    piece.complete();
    if (!parse_whole()) parse_by_record(piece.text());
  }

  bool parse_whole() {
    const std::string_view text = trim_end(piece.text());
    if (piece.last || !text.ends_with(',')) return false;
    piece.buffer[0] = '[';
    piece.buffer[text.size()] = ']';
    const bool valid = decoder.decode({piece.buffer.data(), text.size() + 1}, events);
    piece.buffer[text.size()] = ',';
    for (Event& event : events) --event.offset;
    repaired = {.used = piece.size};
    if (valid && groups) find_groups();
    return valid;
  }

  void parse_by_record(std::string_view text) {
    repaired = repair_records(text, piece.last);
    const size_t size = repaired.array.size();
    repaired.array.resize(size + kDecodePadding);
    if (!decoder.decode({repaired.array.data(), size}, events))
      throw std::logic_error("a repaired record is not valid");
    for (size_t index = 0; index < events.size(); ++index) {
      events[index].offset = static_cast<int64_t>(repaired.offsets[index]);
    }
    if (groups) find_groups();
  }

  void find_groups() {
    const bool dictionary_overflowed = decoder.take_ids_are_new();
    groups->find(events, dictionary_overflowed);
    if (dictionary_overflowed) new_arguments.turn_on();
    new_arguments.decode(events, groups->new_groups(), decoder);
  }

  Piece piece;
  EventDecoder decoder;
  NewArguments new_arguments;
  std::vector<Event> events;
  RepairedRecords repaired;
  std::optional<EventGroups> groups;
  bool is_delivered = false;
};

// Takes parsed pieces in order.
class Merger {
 public:
  Merger(const InputFile& file, Profile& profile, const EventSink& sink, GroupSink* groups)
      : file_(file), profile_(profile), sink_(sink), groups_(groups) {}

  void take(Slot& slot) {
    std::string_view text = slot.piece.text();
    if (closed_) return keep_tail(text);
    const int64_t offset = slot.piece.offset - static_cast<int64_t>(carried_.size());
    if (!carried_.empty()) {
      text = carried_.append(text);
      // Waiting for the text to double keeps a very long record from being scanned once for each piece.
      if (text.size() < 2 * last_carried_ && text.size() <= kLongestPart && !slot.piece.last) return;
      slot.parse_by_record(text);
    }
    deliver(slot, offset);
    const std::string rest(text.substr(slot.repaired.used));
    closed_ = slot.repaired.closed;
    if (closed_) keep_tail(rest);
    carried_ = closed_ ? "" : rest;
    last_carried_ = carried_.size();
    stop_offset_ = offset + static_cast<int64_t>(slot.repaired.used);
    if (carried_.size() > kLongestPart) {
      throw FileError(file_.name(), fmt::format("the record at byte {} is over 64 MiB long", stop_offset_));
    }
  }

  // Reports how the file ended, and returns the keys after the array.
  Json finish(bool bare_array, std::string_view damage) {
    WarningLog& warnings = profile_.warnings;
    const std::string_view tail = trim(tail_);
    const bool whole = closed_ && (bare_array || tail.ends_with('}') || tail_overflowed_);
    if (!whole)
      warnings.report(bare_array && carried_.empty() && damage.empty() ? kUnclosedArray : kTruncated, stop_offset_);
    if (whole || !contains(damage, "stops early")) report_damage(damage, warnings);
    size_t used = 0;
    unsigned repairs = 0;
    const std::string keys = bare_array ? "{}" : salvage_members(tail, repairs, &used);
    if (!trim(tail.substr(used)).empty()) warnings.report(kTrailingText, stop_offset_);
    report_repairs(repairs, stop_offset_, warnings);
    return Json::parse(keys).value_or(Json());
  }

 private:
  void keep_tail(std::string_view text) {
    const size_t room = kLongestPart - tail_.size();
    tail_overflowed_ |= text.size() > room;
    tail_ += text.substr(0, room);
  }

  void deliver(Slot& slot, int64_t offset) {
    // Faults and events are reported in file order, so that the order of warnings does not depend on the pieces.
    auto fault = slot.repaired.faults.begin();
    const auto report_faults_until = [&](int64_t limit) {
      for (; fault != slot.repaired.faults.end() && static_cast<int64_t>(fault->offset) <= limit; ++fault) {
        const int64_t position = offset + static_cast<int64_t>(fault->offset);
        if (fault->repairs == 0) profile_.warnings.report(kBadRecord, position);
        report_repairs(fault->repairs, position, profile_.warnings);
      }
    };
    const size_t count = slot.groups ? slot.groups->undecided().size() : slot.events.size();
    for (size_t place = 0; place < count; ++place) {
      const size_t index = slot.groups ? slot.groups->undecided()[place] : place;
      if (slot.groups && slot.groups->has_rule(index)) continue;
      Event& event = slot.events[index];
      report_faults_until(event.offset);
      event.offset += offset;
      std::string_view counter_arguments;
      if (event.phase == 'C') counter_arguments = slot.decoder.text(std::exchange(event.arguments, StringId::kEmpty));
      for (StringId* text : {&event.name, &event.category, &event.process, &event.thread, &event.arguments}) {
        *text = slot.decoder.intern(*text, profile_.strings);
      }
      slot.new_arguments.hand_over(index, event.arguments, profile_.strings);
      const auto rule_for = [&] { return groups_->rule_for(event); };
      if (!slot.groups || !slot.groups->offer(index, rule_for)) sink_(event, counter_arguments);
    }
    report_faults_until(INT64_MAX);
    slot.is_delivered = true;
    if (!slot.groups) return;
    slot.groups->reserve(groups_->builder,
                         [&](const NewSpan& span, int64_t last) { groups_->on_spans(span, offset + last); });
    groups_->latest = std::max(groups_->latest, slot.groups->latest());
  }

  const InputFile& file_;
  Profile& profile_;
  const EventSink& sink_;
  GroupSink* groups_;
  std::string carried_;
  size_t last_carried_ = 0;
  int64_t stop_offset_ = 0;
  bool closed_ = false;
  std::string tail_;
  bool tail_overflowed_ = false;
};

}  // namespace

Json parse_trace(const InputFile& file, const Syntax& syntax, const ReadOptions& options, Profile& profile,
                 const EventSink& sink, GroupSink* groups) {
  const std::unique_ptr<ByteSource> source = file.open_text(options.progress);
  const std::optional<TraceHead> head = read_head(*source);
  if (!head) throw FileError(file.name(), "not a Chrome trace: it has no traceEvents array");
  profile.warnings.set_file(file.name());
  unsigned repairs = 0;
  Json keys = head_keys(*head, repairs);
  report_repairs(repairs, 0, profile.warnings);

  PieceCutter cutter(*source, head->text.substr(head->events_start), static_cast<int64_t>(head->events_start),
                     options.piece_bytes);
  Merger merger(file, profile, sink, groups);
  constexpr int64_t kUsualEventBytes = 256;
  if (groups != nullptr) groups->builder.expect_spans(file.size() / kUsualEventBytes);
  std::vector<std::unique_ptr<Slot>> slots(pipeline_slots());
  for (std::unique_ptr<Slot>& slot : slots) slot = std::make_unique<Slot>(syntax, groups != nullptr);
  run_pipeline({.slots = slots.size(),
                .produce = [&](size_t slot) { return cutter.next(slots[slot]->piece); },
                .transform = [&](size_t slot) { slots[slot]->parse(); },
                .consume = [&](size_t slot) { merger.take(*slots[slot]); },
                .complete =
                    [&](size_t slot) {
                      Slot& own = *slots[slot];
                      if (own.groups && own.is_delivered) own.groups->fill(own.events, groups->builder);
                    }});
  parallel_for(slots.size(), [&](size_t slot) { slots[slot].reset(); });  // Each holds thousands of strings.

  for (Json& key : merger.finish(head->bare_array, source->damage()).items) keys.items.push_back(std::move(key));
  return keys;
}

}  // namespace opscope::chrome
