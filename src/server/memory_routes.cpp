#include <fmt/core.h>

#include <algorithm>

#include "base/numbers.h"
#include "render/json.h"
#include "server/memory/memory_picture.h"
#include "server/routes.h"
#include "views/common/tally.h"
#include "views/memory/levels.h"

namespace opscope {
namespace {

std::shared_ptr<const MemoryPicture> picture_asked_for(const Call& call) {
  const std::vector<RunEntry>& entries = call.served->run().entries;
  const auto wanted =
      std::pair(call.integer("rank").value_or(entries.front().rank), call.integer("capture").value_or(0));
  const auto entry =
      std::ranges::find(entries, wanted, [](const RunEntry& one) { return std::pair(one.rank, one.capture); });
  if (entry == entries.end()) throw HttpError(404, "The run has no such profile.");
  const std::string name = call.text("space");
  const std::optional<int64_t> device = call.integer("device");
  const std::string key = fmt::format("{} {} {}", entry - entries.begin(), device.value_or(kUnknown), name);
  return call.served->memory_pictures.get(key, [&] {
    const std::shared_ptr<const Profile> profile = entry->load();
    const auto space = std::ranges::find_if(profile->memory, [&](const MemorySpace& one) {
      return (name.empty() || profile->strings[one.name] == name) && (!device || one.device == device) &&
             !one.levels.empty();
    });
    if (space == profile->memory.end()) throw HttpError(404, "The profile has no such memory space.");
    return std::make_shared<MemoryPicture>(profile, space - profile->memory.begin());
  });
}

int64_t number_within(const Call& call, const std::string& name, int64_t fallback, int64_t least, int64_t most) {
  const int64_t number = call.integer(name).value_or(fallback);
  if (number < least || number > most) throw Error(fmt::format("{} must be from {} to {}", name, least, most));
  return number;
}

Value time_in_picture(const MemoryPicture& picture, Nanos time) {
  if (time == kUnknown || picture.space().lacks_times) return {};
  return time - memory_origin(picture.profile(), picture.space());
}

// Three numbers for each: the block, its part and the run's end.
void write_runs(JsonWriter& out, const MemoryPicture& picture, const std::vector<CellRun>& runs) {
  out.key("runs").begin_array();
  for (const CellRun& run : runs) {
    const MemoryPart part = run.block < 0 ? MemoryPart::kUnexplained : picture.part_of(run.block);
    out.integer(run.block).integer(static_cast<int>(part)).integer(run.end);
  }
  out.end_array();
}

void write_part_names(JsonWriter& out) {
  out.key("parts").begin_array();
  for (size_t part = 0; part < kMemoryPartCount; ++part) out.text(part_name(static_cast<MemoryPart>(part)));
  out.end_array();
}

}  // namespace

HttpResponse get_memory_stacked(const Call& call) {
  const std::shared_ptr<const MemoryPicture> picture = picture_asked_for(call);
  const std::vector<MemoryLevel>& levels = picture->space().levels;
  const int64_t first = number_within(call, "first", 0, 0, std::ssize(levels) - 1);
  const int64_t last = number_within(call, "last", std::ssize(levels), first + 1, std::ssize(levels));
  const int64_t rows = number_within(call, "rows", 200, 1, 1024);
  const StackedPicture stacked = picture->stacked(first, last, number_within(call, "columns", 500, 1, 4096), rows);
  return json_reply([&](JsonWriter& out) {
    out.key("levels").integer(std::ssize(levels)).key("first").integer(first).key("last").integer(last);
    out.key("rows").integer(rows).key("top_bytes").integer(stacked.top);
    out.key("has_segments").boolean(!picture->space().reservations.empty());
    write_part_names(out);
    out.key("columns").begin_array();
    for (const StackedColumn& column : stacked.columns) {
      const MemoryLevel& level = levels[column.level];
      out.begin_object().key("level").integer(column.level);
      write_json(out.key("time_ns"), time_in_picture(*picture, level.time));
      write_json(out.key("allocated_bytes"), known_or_null(level.allocated));
      write_json(out.key("reserved_bytes"), known_or_null(level.reserved));
      write_runs(out, *picture, column.runs);
      out.end_object();
    }
    out.end_array();
  });
}

HttpResponse get_memory_segments(const Call& call) {
  const std::shared_ptr<const MemoryPicture> picture = picture_asked_for(call);
  const int64_t last = std::ssize(picture->space().levels) - 1;
  const int64_t level = number_within(call, "level", last, 0, last),
                cells = number_within(call, "cells", 10'000, 1, 200'000);
  const SegmentPicture map = picture->segments(level, cells);
  return json_reply([&](JsonWriter& out) {
    out.key("level").integer(level).key("cells").integer(cells).key("segments").integer(map.segments);
    write_json(out.key("time_ns"), time_in_picture(*picture, picture->space().levels[level].time));
    out.key("reserved_bytes").integer(map.reserved).key("allocated_bytes").integer(map.allocated);
    out.key("largest_free_bytes").integer(map.largest_free);
    write_part_names(out);
    write_runs(out, *picture, map.runs);
    write_json(out.key("starts"), Value::List(map.starts.begin(), map.starts.end()));
  });
}

HttpResponse get_memory_block(const Call& call) {
  const std::shared_ptr<const MemoryPicture> picture = picture_asked_for(call);
  const std::optional<int64_t> index = parse_integer(call.captures.back());
  if (!index || *index < 0 || *index >= std::ssize(picture->space().allocations))
    throw HttpError(404, "The memory space has no such block.");
  const Allocation& block = picture->space().allocations[*index];
  return json_reply([&](JsonWriter& out) {
    out.key("bytes").integer(block.bytes).key("part").text(part_name(picture->part_of(*index)));
    write_json(out.key("address"), block.address == kUnknown ? Value() : fmt::format("{:#x}", block.address));
    write_json(out.key("operator"), text_or_null(picture->owners().allocator(block)));
    write_json(out.key("source"), text_or_null(picture->owners().source(block)));
    write_json(out.key("allocated_ns"), time_in_picture(*picture, block.allocated_at));
    write_json(out.key("freed_ns"), time_in_picture(*picture, block.freed_at));
    const std::vector<std::string_view> stack = picture->stack_of(*index);
    write_json(out.key("stack"), Value::List(stack.begin(), stack.end()));
  });
}

}  // namespace opscope
