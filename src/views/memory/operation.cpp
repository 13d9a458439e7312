#include "views/memory/operation.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "model/core_load.h"
#include "views/common/table_edits.h"
#include "views/common/tally.h"
#include "views/common/visit.h"
#include "views/memory/free_space.h"
#include "views/memory/map_tables.h"
#include "views/memory/peak.h"

namespace opscope {
namespace {

// The tables of one operation, on the device that is fullest during it unless another is asked for.
class OperationPage {
 public:
  OperationPage(const Profile& profile, const MappedOperation& operation, std::optional<int64_t> device)
      : profile_(profile),
        map_(map_or_empty(profile)),
        operation_(operation),
        peak_(highest_core_peak(map_, &operation)) {
    for (uint32_t index = 0; index < map_.regions.size(); ++index) {
      const MemoryRegion& region = map_.regions[index];
      if (region.device == device && region.on_cores && region.part_of == kNoIndex)
        peak_ = {index, peak_during(region, operation)};
    }
    if (!device && !map_.regions.empty()) device = map_.regions[peak_ ? peak_->region : 0].device;
    for (BlockId id = 0; id < map_.blocks.size() && map_.blocks[id].from <= operation.end; ++id) {
      const MemoryBlock& block = map_.blocks[id];
      if (block.until >= operation.begin && map_.regions[block.region].device == device) blocks_.push_back(id);
    }
    std::ranges::stable_sort(blocks_, {}, [&](BlockId id) {
      return std::tuple(!map_.regions[map_.blocks[id].region].on_cores, map_.blocks[id].region,
                        map_.blocks[id].address);
    });
  }

  Report report(std::optional<int64_t> tensor) const {
    Report report{
        .facts = facts(),
        .tables = {blocks(), tensors(), events(), arguments(), source(), free_pieces(), cores(tensor), regions()}};
    for (Table& table : report.tables) hide_idle_columns(table, {"rank", "device"});
    hide_empty_tables(report.tables);
    return report;
  }

 private:
  std::string_view text(StringId id) const { return profile_.strings[id]; }

  std::vector<BlockId> at_peak() const {
    std::vector<BlockId> alive = blocks_;
    std::erase_if(alive, [&](BlockId id) { return !peak_ || !map_.blocks[id].is_alive_at(peak_->point.moment); });
    return alive;
  }

  std::vector<Fact> facts() const {
    if (map_.operations.empty()) return {};
    std::vector<Fact> facts = {
        {"Operation", fmt::format("{} {}, on rank {}", operation_.id, text(operation_.name), profile_.rank)}};
    if (operation_.duration) facts.push_back({"Host time", human_duration(*operation_.duration)});
    for (const LinkedKernel& kernel : map_.links_of(&operation_ - map_.operations.data())) {
      facts.push_back({"Device time", fmt::format("{}, {} in row {}", human_duration(kernel.time.value_or(0)),
                                                  text(kernel.name), kernel.row)});
    }
    if (peak_) {
      for (Fact& fact : load_facts(profile_, *peak_)) facts.push_back(std::move(fact));
    }
    if (const std::optional<FreeSpace> free = peak_ ? free_space(map_, peak_->region, at_peak()) : std::nullopt) {
      facts.push_back({"Free then", fmt::format("{}, the largest of {}", human_bytes(free->largest),
                                                counted(std::ssize(free->pieces), "piece"))});
    }
    if (operation_.error)
      facts.push_back({"Error", fmt::format("{}: {}", text(operation_.error->type), text(operation_.error->message))});
    return facts;
  }

  Table blocks() const {
    Table table = blocks_table("operation_buffers", profile_, map_, blocks_);
    table.columns.insert(table.columns.end(), {{"before", Unit::kBoolean, "Before", kDetail},
                                               {"at_peak", Unit::kBoolean, "At the peak", kOptional},
                                               {"after", Unit::kBoolean, "After", kDetail},
                                               {"stale", Unit::kBoolean, "Stale", kOptional}});
    for (size_t index = 0; index < blocks_.size(); ++index) {
      const MemoryBlock& block = map_.blocks[blocks_[index]];
      Row& row = table.rows[index];
      row.insert(row.end(), {block.from < operation_.begin, peak_ && block.is_alive_at(peak_->point.moment),
                             block.is_alive_at(operation_.end), map_.stale_from(block) <= operation_.begin});
    }
    return table;
  }

  Table tensors() const {
    std::vector<MappedTensorId> ids = operation_.inputs;
    ids.insert(ids.end(), operation_.outputs.begin(), operation_.outputs.end());
    Table table = mapped_tensors_table("operation_tensors", profile_, map_, ids);
    table.title = "Inputs and outputs";
    table.note.clear();
    table.columns.insert(table.columns.begin(), {"side", Unit::kText, "Side"});
    for (size_t index = 0; index < ids.size(); ++index)
      table.rows[index].insert(table.rows[index].begin(), index < operation_.inputs.size() ? "input" : "output");
    return table;
  }

  std::string describe(const OperationEvent& event) const {
    if (event.kind == EventKind::kCall) return std::string(text(event.name));
    if (event.kind == EventKind::kReturn) return fmt::format("end of {}", text(event.name));
    if (event.kind == EventKind::kFreeScratch) return "free the circular buffers";
    if (event.block == kNoIndex) return "free a buffer from before the report";
    const MemoryBlock& block = map_.blocks[event.block];
    return fmt::format("{} {} {}", event.kind == EventKind::kFree ? "free" : "allocate",
                       text(map_.regions[block.region].name), role_name(block.role));
  }

  Table events() const {
    Table table{.name = "operation_events",
                .title = "Device operations",
                .columns = {{"event", Unit::kText, "Event"},
                            {"address", Unit::kAddress, "Address"},
                            {"bytes", Unit::kBytes, "Size a bank"},
                            {"load_bytes", Unit::kBytes, "Fullest core"},
                            {"tensors", Unit::kText, "Tensors", kOptional},
                            {"time_ns", Unit::kNanos, "Time"},
                            {"depth", Unit::kCount, "Depth", kDetail},
                            {"arguments", Unit::kText, "Arguments", kDetail}},
                .text_rows = 40};
    constexpr size_t kDeepestIndent = 32;
    size_t depth = 0;
    Moment moment = operation_.begin;
    for (const OperationEvent& event : operation_.events) {
      ++moment;
      if (event.kind == EventKind::kReturn && depth > 0) --depth;
      std::string indent;
      for (size_t level = 0; level < std::min(depth, kDeepestIndent); ++level) indent += "· ";
      const MemoryBlock block = event.block == kNoIndex ? MemoryBlock{.bytes = kUnknown} : map_.blocks[event.block];
      table.add_row({indent + describe(event), known_or_null(block.address), known_or_null(block.bytes),
                     peak_ ? Value(load_at(map_.regions[peak_->region], moment).load.total()) : Value(),
                     text_or_null(text(event.tensors)), known_or_null(event.duration), depth,
                     text_or_null(text(event.arguments))});
      if (event.kind == EventKind::kCall) ++depth;
    }
    return table;
  }

  Table arguments() const {
    Table table{.name = "operation_arguments",
                .title = "Arguments",
                .columns = {{"name", Unit::kText, "Name"}, {"value", Unit::kText, "Value"}}};
    for (const auto& argument : operation_.arguments) table.add_row({text(argument.first), text(argument.second)});
    return table;
  }

  Table source() const {
    constexpr int64_t kLinesAround = 4;
    Table table{.name = "operation_source",
                .title = "Source and stack",
                .columns = {{"part", Unit::kText, "Part"}, {"line", Unit::kId, "Line"}, {"text", Unit::kText, "Text"}},
                .text_rows = 30};
    int64_t number = 0;
    for (const std::string_view line : split(text(operation_.source), '\n')) {
      const bool is_near = ++number - kLinesAround <= operation_.line && number + kLinesAround >= operation_.line;
      if (is_near && operation_.source != StringId::kEmpty)
        table.add_row({number == operation_.line ? "this call" : "source", number, line});
    }
    const auto add_stack = [&](std::string_view part, StringId stack) {
      for (const std::string_view line : split(text(stack), '\n')) {
        if (!trim(line).empty()) table.add_row({part, {}, trim(line)});
      }
    };
    add_stack("stack", operation_.stack);
    if (operation_.error) add_stack("error", operation_.error->stack);
    return table;
  }

  Table free_pieces() const {
    Table table{.name = "operation_free",
                .title = "Free at the peak",
                .columns = {{"address", Unit::kAddress, "Address"}, {"bytes", Unit::kBytes, "Size", kAdditive}},
                .text_rows = 0};
    if (const std::optional<FreeSpace> free = peak_ ? free_space(map_, peak_->region, at_peak()) : std::nullopt) {
      for (const Interval piece : free->pieces) table.add_row({piece.start, piece.length()});
    }
    return table;
  }

  Table cores(std::optional<int64_t> tensor) const {
    Table table{.name = "operation_cores",
                .title = "Cores at the peak",
                .columns = {{"x", Unit::kId, "X"}, {"y", Unit::kId, "Y"}, {"bytes", Unit::kBytes, "Load"}},
                .text_rows = tensor ? 64U : 0U};
    for (const Column& column : load_columns(0)) table.columns.push_back(column);
    table.columns.push_back({"blocks", Unit::kId, "Blocks", kDetail});
    if (!peak_) return table;
    const MemoryRegion& region = map_.regions[peak_->region];
    std::vector<CoreLoad> loads(region.columns * region.rows);
    std::vector<Value::List> held(loads.size());
    for (const BlockId id : tensor ? blocks_ : at_peak()) {
      const MemoryBlock& block = map_.blocks[id];
      if (!map_.loads(block, peak_->region) ||
          (tensor && (block.tensor == kNoIndex || map_.tensors[block.tensor].id != tensor)))
        continue;
      const std::vector<int64_t> bytes = bytes_by_core(map_, block);
      for (size_t core = 0; core < bytes.size(); ++core) {
        loads[core].*part_of_load(map_, block, peak_->point.moment) += bytes[core];
        if (bytes[core] > 0) held[core].emplace_back(id);
      }
    }
    for (size_t core = 0; core < loads.size(); ++core) {
      Row row = {core % region.columns, core / region.columns, loads[core].total()};
      append_load(row, loads[core]);
      row.emplace_back(held[core]);
      table.add_row(std::move(row));
    }
    return table;
  }

  Table regions() const {
    Table table{.name = "operation_place",
                .title = "Position",
                .columns = {{"id", Unit::kId, "Operation"},
                            {"previous", Unit::kId, "Previous"},
                            {"next", Unit::kId, "Next"},
                            {"space", Unit::kText, "Space"},
                            {"first_address", Unit::kAddress, "First usable address"},
                            {"end_address", Unit::kAddress, "End"},
                            {"rank", Unit::kId, "Rank"}},
                .text_rows = 0};
    if (map_.operations.empty()) return table;
    const MemoryRegion* region = peak_ ? &map_.regions[peak_->region] : nullptr;
    const bool has_addresses = region != nullptr && region->addresses;
    table.add_row({operation_.id, &operation_ == &map_.operations.front() ? Value() : Value((&operation_ - 1)->id),
                   &operation_ == &map_.operations.back() ? Value() : Value((&operation_ + 1)->id),
                   region != nullptr ? Value(text(region->name)) : Value(),
                   has_addresses ? Value(region->addresses->start) : Value(),
                   has_addresses ? Value(region->bank_bytes) : Value(), profile_.rank});
    return table;
  }

  const Profile& profile_;
  const MemoryMap& map_;
  const MappedOperation& operation_;
  std::optional<CorePeak> peak_;
  std::vector<BlockId> blocks_;  // Alive at any time during the operation.
};

// Without an id: the operation that failed, else the one at the peak.
const MappedOperation* chosen_operation(const MemoryMap& map, std::optional<int64_t> id) {
  if (id) return map.find_operation(*id) ? &map.operations[*map.find_operation(*id)] : nullptr;
  const auto failed =
      std::ranges::find_if(map.operations, [](const MappedOperation& one) { return one.error.has_value(); });
  if (failed != map.operations.end()) return &*failed;
  const std::optional<CorePeak> peak = highest_core_peak(map);
  return map.operations.empty() ? nullptr : &map.operations[peak ? map.operation_at(peak->point.moment) : 0];
}

Report analyse_operation(const Request& request) {
  struct Candidate {
    bool has_map = false;
    std::pair<bool, int64_t> weight;  // Whether any of its operations failed, then its peak.
    std::optional<Report> report;
  };
  Candidate best;
  bool has_map = false;
  reduce_profiles(
      request, request.run(),
      [&](const Scope& scope) {
        const Profile& profile = scope.profile();
        const MappedOperation* operation = chosen_operation(map_or_empty(profile), request.integer("id"));
        Candidate one{profile.has(Facet::kMemoryMap)};
        if (operation == nullptr) return one;
        one.report = OperationPage(profile, *operation, request.integer("device")).report(request.integer("tensor"));
        // The same rank is shown for every operation, so that stepping through them stays on it.
        const MemoryMap& map = map_or_empty(profile);
        const std::optional<CorePeak> peak = highest_core_peak(map);
        one.weight = {chosen_operation(map, std::nullopt)->error.has_value(), peak ? peak->point.load.total() : 0};
        return one;
      },
      [&](Candidate one) {
        has_map |= one.has_map;
        if (one.report && (!best.report || one.weight > best.weight)) best = std::move(one);
      });
  if (!best.report && has_map)
    throw FileError(request.run().path, fmt::format("there is no operation {}", request.text("id")));
  return best.report ? std::move(*best.report) : OperationPage(Profile(), {}, {}).report({});
}

}  // namespace

View operation_view() {
  return {
      .name = "operation",
      .title = "Operation",
      .description = "On-chip memory during one operation: addresses, cores, device operations, arguments and source",
      .options = {{"id", OptionType::kInteger, "The operation; by default one that failed, or the one at the peak"},
                  {"device", OptionType::kInteger, "The device; by default the fullest"},
                  {"tensor", OptionType::kInteger, "Count only this tensor on the cores"}},
      .needs = {Facet::kMemoryMap},
      .analyse = analyse_operation,
      .selects = Selects::kRanksOnly};
}

}  // namespace opscope
