#include "load/sharing.h"

#include <algorithm>
#include <functional>
#include <map>
#include <numeric>
#include <set>

#include "base/pack.h"
#include "base/text.h"

namespace opscope {
namespace {

struct ListedFile {
  std::string name;
  int64_t bytes = 0;
  size_t head = 0;  // A hash, since hosts may keep different ranks under one name.

  auto operator<=>(const ListedFile&) const = default;
};

struct Listing {
  std::vector<ListedFile> sources;
  std::vector<Warning> warnings;
  std::string failure;
};

ListedFile listed(const Source& source) {
  ListedFile one{source.name, 0, std::hash<std::string>()(source.files.front().open_stored()->take(64 << 10))};
  for (const InputFile& file : source.files) one.bytes += file.size();
  return one;
}

}  // namespace

SharedSources::SharedSources(Team& team, std::vector<Source>& sources, WarningLog& warnings, const std::string& failure)
    : team_(team) {
  Listing own{.warnings = warnings.all(), .failure = failure};
  for (const Source& source : sources) own.sources.push_back(listed(source));
  std::vector<ListedFile> all;
  std::map<ListedFile, std::vector<size_t>> holders;
  std::set<std::pair<std::string, std::string>> warned;
  warnings = {};
  const std::vector<std::string> listings = team.exchange(pack(own));
  for (size_t process = 0; process < listings.size(); ++process) {
    const auto listing = unpack<Listing>(listings[process]);
    for (const ListedFile& one : listing.sources) {
      if (holders[one].empty()) all.push_back(one);
      holders[one].push_back(process);
    }
    for (const Warning& warning : listing.warnings) {
      warnings.set_file(warning.file);
      if (warned.emplace(warning.file, warning.code).second)
        warnings.report({warning.code, warning.message}, warning.offset, warning.count);
    }
  }
  if (all.empty()) throw Error(unpack<Listing>(listings.front()).failure);
  if (all.size() > unpack<Listing>(listings.front()).sources.size())
    std::ranges::stable_sort(all, natural_less, &ListedFile::name);

  // The largest first, each to the holder with the least so far.
  std::vector<size_t> by_size(all.size());
  std::iota(by_size.begin(), by_size.end(), 0);
  std::ranges::stable_sort(by_size, std::greater<>(), [&](size_t index) { return all[index].bytes; });
  std::vector<int64_t> loads(listings.size());
  std::map<ListedFile, const Source*> own_sources;
  for (size_t index = 0; index < sources.size(); ++index) own_sources[own.sources[index]] = &sources[index];
  std::vector<Source> agreed(all.size());
  processes_.resize(all.size());
  for (const size_t index : by_size) {
    const size_t process = processes_[index] =
        std::ranges::min(holders[all[index]], {}, [&](size_t holder) { return loads[holder]; });
    loads[process] += all[index].bytes;
    agreed[index] = process == team.index() ? *own_sources[all[index]] : Source{.name = all[index].name};
  }
  sources = std::move(agreed);
}

void SharedSources::share(Assignments& assignments, std::vector<std::optional<std::string>>& failures) const {
  using Learnt = std::map<size_t, std::pair<std::vector<Assignment>, std::optional<std::string>>>;
  Learnt own;
  for (size_t index = 0; index < assignments.size(); ++index) {
    if (processes_[index] == team_.index()) own[index] = {assignments[index], failures[index]};
  }
  for (const std::string& bytes : team_.exchange(pack(own))) {
    for (const auto& [index, learnt] : unpack<Learnt>(bytes)) std::tie(assignments[index], failures[index]) = learnt;
  }
}

}  // namespace opscope
