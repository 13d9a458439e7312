#include "readers/pytorch/merged.h"

#include <algorithm>
#include <set>

#include "base/text.h"

namespace opscope::pytorch {
namespace {

constexpr std::string_view kDigits = "0123456789";

// "[TP01]" of "[TP01] 501", and "rank1" of "rank1_501". An id with one number is all label.
std::string_view label_in(std::string_view process) {
  std::string_view label = process.substr(0, process.find_last_not_of(kDigits) + 1);
  label = label.substr(0, label.find_last_not_of(" _-:/") + 1);
  return label.find_first_of(kDigits) == label.npos ? process : label;
}

// The only number of a label such as "[TP01]" or "rank 1". A bare number is a process id.
std::optional<int64_t> rank_in_label(std::string_view label) {
  const std::string word = lower(label);
  if (!contains(word, "rank") && !contains(word, "tp") && !contains(word, "dp")) return std::nullopt;
  const size_t first = label.find_first_of(kDigits);
  if (first == label.npos) return std::nullopt;
  std::string_view digits = label.substr(first, label.find_last_of(kDigits) + 1 - first);
  while (digits.size() > 1 && digits.front() == '0') digits.remove_prefix(1);
  return std::ranges::all_of(digits, is_digit) ? parse_integer(digits) : std::nullopt;
}

}  // namespace

HostProcesses::Process& HostProcesses::process_of(StringId id) {
  if (processes_.empty() || processes_[latest_].id != id) {
    latest_ = positions_.try_emplace(id, processes_.size()).first->second;
    if (latest_ == processes_.size()) processes_.push_back({id});
  }
  return processes_[latest_];
}

void HostProcesses::extend(StringId process, int64_t offset) {
  int64_t& last = process_of(process).last_offset;
  last = std::max(last, offset);
}

void HostProcesses::add(const chrome::Event& event, SpanKind kind) {
  extend(event.process, event.offset);
  Process& process = process_of(event.process);
  process.first_offset = std::min(process.first_offset, event.offset);
  process.has_steps |= kind == SpanKind::kStep;
  process.has_operators |= kind == SpanKind::kStep || kind == SpanKind::kOperator;
}

std::vector<HostProcesses::Process> HostProcesses::ranks(const Timeline& timeline, const Ties& ties) {
  if (processes_.size() < 2) return {};
  for (const Ties::KeyedSpan launch : ties.spans(TieKind::kLaunch, TieEnd::kCause)) {
    const auto found = positions_.find(timeline.track_of(launch.span).process);
    if (found == positions_.end()) continue;
    Process& process = processes_[found->second];
    process.has_launches = true;
    process.least_correlation = std::min(process.least_correlation, static_cast<int64_t>(launch.key));
    process.most_correlation = std::max(process.most_correlation, static_cast<int64_t>(launch.key));
  }
  // MTIA records some of the runtime's calls under the device's id.
  const bool needs_operators = std::ranges::any_of(processes_, &Process::has_operators);
  for (const auto evidence : {&Process::has_launches, &Process::has_steps}) {
    std::vector<Process> found = processes_;
    std::erase_if(found, [&](const Process& process) {
      return !(process.*evidence) || (needs_operators && !process.has_operators);
    });
    std::ranges::sort(found, {}, &Process::first_offset);
    if (found.size() > 1) return found;
  }
  return {};
}

MergedRanks::MergedRanks(const std::vector<HostProcesses::Process>& hosts, const std::vector<StringId>& devices,
                         const StringPool& strings)
    : hosts_(hosts) {
  for (size_t part = 0; part < hosts.size(); ++part) {
    host_ids_.emplace_back(strings[hosts[part].id]);
    labels_.emplace_back(label_in(host_ids_.back()));
    if (part > 0 && hosts[part - 1].last_offset > hosts[part].first_offset) is_in_sections_ = false;
  }
  const auto is_labelled = [&](StringId device) { return labelled_part(strings[device]).has_value(); };
  if (std::set(labels_.begin(), labels_.end()).size() < size() || !std::ranges::all_of(devices, is_labelled))
    labels_.clear();
  for (const std::string& label : labels_) {
    if (const std::optional<int64_t> rank = rank_in_label(label)) ranks_.push_back(*rank);
  }
  if (std::set(ranks_.begin(), ranks_.end()).size() < size()) ranks_.clear();
}

bool MergedRanks::shares_correlations() const {
  std::vector<HostProcesses::Process> hosts = hosts_;
  std::ranges::sort(hosts, {}, &HostProcesses::Process::least_correlation);
  return std::ranges::adjacent_find(hosts, [](const auto& a, const auto& b) {
           return a.most_correlation >= b.least_correlation;
         }) != hosts.end();
}

std::optional<size_t> MergedRanks::labelled_part(std::string_view process) const {
  for (size_t part = 0; part < labels_.size(); ++part) {
    const std::string& label = labels_[part];
    if (process.starts_with(label) && (process.size() == label.size() || label.empty() || !is_digit(label.back()) ||
                                       !is_digit(process[label.size()])))
      return part;
  }
  return std::nullopt;
}

std::optional<size_t> MergedRanks::part_of(std::string_view process, int64_t offset) const {
  if (const std::optional<size_t> part = labelled_part(process)) return part;
  if (const auto host = std::ranges::find(host_ids_, process); host != host_ids_.end()) return host - host_ids_.begin();
  if (!is_in_sections_) return std::nullopt;
  // In each trace the device's events follow the first of the host's.
  const auto after = std::ranges::upper_bound(hosts_, offset, {}, &HostProcesses::Process::first_offset);
  return std::max<int64_t>(after - hosts_.begin() - 1, 0);
}

bool has_rank_label(std::string_view process) {
  return process.find_first_of(kDigits) != process.npos && !parse_integer(process);
}

}  // namespace opscope::pytorch
