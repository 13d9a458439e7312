#include "readers/qnn/viewer_log.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/numbers.h"
#include "base/text.h"
#include "io/csv.h"
#include "io/whole_text.h"
#include "model/partitions.h"

namespace opscope::qnn {
namespace {

constexpr Problem kSummedCycles{
    "qnn.summed_cycles",
    "The log has no start times, so operators are laid end to end and a step is the sum of their cycles over all "
    "threads: work, not latency. `opscope npu` has the measured times."};
constexpr Problem kCriticalPath{"qnn.summed_cycles",
                                "The log has no start times, so operators are laid end to end and a step is their "
                                "critical path without the scheduler's waits. `opscope npu` has the measured times."};
constexpr Problem kBadValue{"qnn.bad_value", "Lines whose time is no usable number were left out."};
constexpr Problem kNoOperators{"qnn.no_operators", "The log has no operators. Record with --profiling_level detailed."};

struct Entry {
  std::string name;
  int64_t value = 0;
  bool in_cycles = false;
};

// One run of one graph.
struct Block {
  std::vector<Entry> phases;
  std::vector<Entry> operators;
};

// Returns false where the entry is one of those that count, and has no usable value.
bool add_entry(Block& block, size_t level, std::string_view name, std::optional<int64_t> value, std::string_view unit) {
  const std::string word = lower(unit);
  constexpr int64_t kLargest = int64_t{1} << 42;
  if (level > 1 || (word != "us" && word != "cycles")) return true;
  if (!(value >= 0 && value < kLargest)) return false;
  (level == 0 ? block.phases : block.operators).push_back({std::string(name), *value, word == "cycles"});
  return true;
}

// Text that was copied from a web page has no-break spaces.
std::string with_plain_spaces(std::string_view text) {
  constexpr std::string_view kNoBreak = "\u00A0";
  std::string plain;
  for (size_t at = 0; (at = text.find(kNoBreak)) != text.npos; text.remove_prefix(at + kNoBreak.size()))
    plain.append(text.substr(0, at)) += ' ';
  return plain.append(text);
}

// "conv" of "conv:OpId_21 (cycles)", and "Input" of "Input OpId_2 (cycles)".
std::string_view operator_name(std::string_view event) {
  const size_t id = event.rfind("OpId_");
  return id == event.npos ? event : id == 0 ? event.substr(0, event.find(' ')) : event.substr(0, id - 1);
}

int64_t longest_nanos(const Block& block, std::string_view name_start) {
  int64_t longest = 0;
  for (const Entry& phase : block.phases) {
    if (!phase.in_cycles && phase.name.starts_with(name_start)) longest = std::max(longest, phase.value * 1000);
  }
  return longest;
}

// A model in several partitions logs a block for each, and they take turns. Their operators tell them apart.
std::vector<size_t> partitions_of(const std::vector<Block>& blocks) {
  std::map<std::string, size_t> known;
  std::vector<size_t> partitions;
  for (const Block& block : blocks) {
    std::string signature;
    for (const Entry& one : block.operators) signature += one.name + '\n';
    partitions.push_back(known.try_emplace(signature, known.size()).first->second);
  }
  return partitions;
}

void lay_out(const std::vector<Block>& blocks, const std::string& file, Profile& profile, Recording& recording) {
  if (blocks.empty()) throw FileError(file, "it is a QNN profiling log without any inference");
  StringPool& strings = profile.strings;
  const auto counts_cycles = [](const Block& block) { return std::ranges::any_of(block.operators, &Entry::in_cycles); };
  const bool in_cycles = recording.costs.in_cycles = std::ranges::any_of(blocks, counts_cycles);
  recording.has_starts = false;
  const std::vector<size_t> partitions = partitions_of(blocks);
  const bool is_split = std::ranges::max(partitions) > 0;
  std::set<size_t> in_step;
  int64_t now = 0;
  for (size_t index = 0; index < blocks.size() && now < kLatestTime / 4096; ++index) {
    const Block& block = blocks[index];
    if (index == 0 || in_step.contains(partitions[index])) {
      in_step.clear();
      recording.steps.push_back({std::ssize(recording.steps), {now, now}});
    }
    in_step.insert(partitions[index]);
    const int64_t step = *recording.steps.back().number, start = now;
    const std::string prefix = is_split ? partition_label(partitions[index]) : "";
    const auto add = [&](std::string_view name, int64_t length) {
      recording.work.push_back({.cost = {.op = strings.intern(prefix + std::string(operator_name(name))),
                                         .kernel = strings.intern(prefix + std::string(name)),
                                         .unit = strings.intern("All units"),
                                         .time = length},
                                .start = now,
                                .step = step});
      now = std::min(now + length, kLatestTime / 2);
    };
    for (const Entry& one : block.operators) {
      if (one.in_cycles == in_cycles) add(one.name, in_cycles ? one.value : one.value * 1000);
    }
    if (block.operators.empty() && !in_cycles) {
      add("(whole graph)", longest_nanos(block, "Accelerator (execute) time"));
      recording.work.back().is_whole_graph = true;
    }
    // One more, so that a last operator of no length still starts within its step.
    now = in_cycles ? now + (block.operators.empty() || block.operators.back().value == 0 ? 1 : 0)
                    : std::max(now, start + longest_nanos(block, ""));
    recording.steps.back().window.end = now;
    for (const Entry& phase : block.phases) {
      RuntimePhase& added =
          recording.costs.phases.emplace_back(RuntimePhase{step, strings.intern(prefix + phase.name)});
      phase.in_cycles ? void(added.cycles = phase.value) : void(added.microseconds = phase.value);
    }
  }
  const auto is_path = [](const Entry& phase) { return contains(phase.name, "critical path"); };
  if (in_cycles)
    profile.warnings.report(std::ranges::any_of(blocks.front().phases, is_path) ? kCriticalPath : kSummedCycles);
  if (blocks.front().operators.empty()) profile.warnings.report(kNoOperators);
}

}  // namespace

bool is_viewer_header(const CsvHeader& header) {
  return header.has("Event Level") && header.has("Event Identifier") && header.has("Timing Source");
}

void read_viewer_csv(const InputFile& file, Progress* progress, Profile& profile, Recording& recording) {
  CsvRows rows(file, is_viewer_header, profile.warnings, progress);
  const CsvRows::Column message = rows.required_column("Message"), time = rows.required_column("Time"),
                        unit = rows.required_column("Unit of Measurement"), source = rows.column("Timing Source"),
                        level = rows.column("Event Level"), name = rows.column("Event Identifier");
  std::vector<Block> blocks;
  bool has_runner = false, is_executing = false;
  while (rows.next()) {
    const std::string stage = lower(rows.text(message));
    const bool is_runner = stage == "execute" && lower(rows.text(source)) == "netrun";
    has_runner |= is_runner;
    if (is_runner || (!has_runner && lower(rows.text(name)) == "number of hvx threads used")) {
      blocks.emplace_back();
      is_executing = true;
    }
    if (contains(stage, "init") || stage == "finalize" || contains(rows.text(name), "(finalize)") ||
        contains(rows.text(name), "init) time"))
      is_executing = false;
    if (!is_executing) continue;
    const std::string depth = lower(rows.text(level));
    if (!add_entry(blocks.back(), std::ranges::count(depth, '-'), is_runner ? "NETRUN" : rows.text(name),
                   rows.integer(time), rows.text(unit)))
      rows.reject_cell(time);
  }
  lay_out(blocks, file.name(), profile, recording);
}

void read_viewer_text(const InputFile& file, Progress* progress, Profile& profile, Recording& recording) {
  constexpr size_t kIndent = 4;
  const std::string text = with_plain_spaces(read_whole_text(file, progress));
  std::vector<Block> blocks;
  bool is_executing = false;
  for (const std::string_view line : split(text, '\n')) {
    if (contains(line, "Stats:")) is_executing = false;
    if (trim(line).starts_with("Execute Stat ")) {
      blocks.emplace_back();
      is_executing = true;
    }
    const size_t colon = line.rfind(" : ");
    if (!is_executing || colon == line.npos) continue;
    const std::string_view figure = trim(line.substr(colon + 3));
    const size_t gap = std::min(figure.find(' '), figure.size());
    const std::string_view indent = line.substr(0, line.find_first_not_of(" \t"));
    const size_t level = std::ranges::count(indent, ' ') / kIndent + std::ranges::count(indent, '\t');
    if (!add_entry(blocks.back(), level, trim(line.substr(0, colon)), parse_integer(figure.substr(0, gap)),
                   trim(figure.substr(gap))))
      profile.warnings.report(kBadValue);
  }
  lay_out(blocks, file.name(), profile, recording);
}

}  // namespace opscope::qnn
