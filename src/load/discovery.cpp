#include "load/discovery.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "base/error.h"
#include "base/parallel.h"
#include "base/text.h"
#include "base/units.h"
#include "io/archive.h"
#include "io/encoding.h"
#include "io/listing.h"
#include "load/diagnosis.h"
#include "load/formats.h"

namespace opscope {
namespace {

constexpr size_t kSampleBytes = 64 << 10;
constexpr int kDeepestArchive = 3;

struct Verdict {
  const Format* format = nullptr;
  bool is_archive = false;
  Diagnosis diagnosis;
};

Verdict examine(const InputFile& file) try {
  auto source = std::make_unique<PeekedSource>(file.open_bytes(), kSampleBytes);
  const std::string bytes(source->head()), damage(source->damage());
  const std::string text = as_utf8(std::move(source))->take(kSampleBytes);
  const Sample sample{file, bytes, text};
  const bool archive = is_archive(bytes);
  for (const Format* format : all_formats()) {
    // A tar of text files contains that text, which must not pass for the file's own.
    if (!archive && format->sniff(sample)) return {format};
  }
  return {nullptr, archive, diagnose(sample, damage)};
} catch (const FileError& error) {
  return {.diagnosis = {error.cause(), true}};
}

// Checkpoints and workbooks are zip files too, so among other files only an archive's name says that it is one.
bool named_as_archive(const InputFile& file) {
  const std::string name = lower(file.base_name());
  return std::ranges::any_of(std::initializer_list<std::string_view>{".zip", ".tar", ".tgz", ".tzst", ".xz", ".bz2"},
                             [&](std::string_view suffix) { return name.ends_with(suffix); });
}

class Search {
 public:
  Search(Progress* progress, WarningLog& warnings) : progress_(progress), warnings_(warnings) {}

  void add(std::vector<InputFile> files, int depth) {
    // macOS puts a "._name" beside each file of an archive.
    if (files.size() > 1)
      std::erase_if(files, [](const InputFile& file) { return file.base_name().starts_with("._"); });
    std::vector<Verdict> verdicts(files.size());
    parallel_for(files.size(), [&](size_t index) { verdicts[index] = examine(files[index]); });
    // An archive beside readable files is most often a copy of them.
    const bool unpack = depth < kDeepestArchive && std::ranges::none_of(verdicts, [](const Verdict& v) {
                          return v.format && !v.format->is_model;
                        });
    for (size_t index = 0; index < files.size(); ++index) {
      const InputFile& file = files[index];
      Verdict& verdict = verdicts[index];
      const bool archive = verdict.is_archive && (files.size() == 1 || named_as_archive(file));
      if (verdict.format != nullptr) {
        claim(*verdict.format, file);
      } else if (archive && unpack) {
        add(unpack_archive(file, progress_, warnings_), depth + 1);
      } else {
        verdict.diagnosis.meant_as_profile |= archive;
        unread_.emplace_back(file.name(), std::move(verdict.diagnosis));
      }
    }
  }

  std::vector<Source> finish(const std::string& path) {
    if (sources_.empty()) fail(path);
    std::vector<Source> sources;
    for (auto& entry : sources_) sources.push_back(std::move(entry.second));
    // `opscope msprof-analyze` keeps its edited copies of the inputs in that folder.
    const auto derived = [](const Source& source) {
      return source.format->is_derived || contains(source.name, "cluster_analysis_output/");
    };
    const auto recorded = [&](const Source& source) { return !derived(source) && !source.format->is_model; };
    if (std::ranges::any_of(sources, recorded)) std::erase_if(sources, derived);
    std::ranges::stable_sort(sources, natural_less, &Source::name);
    for (const auto& unread : unread_) {
      const auto owns_it = [&](const Source& source) { return unread.first.starts_with(source.name + "/"); };
      if (!unread.second.meant_as_profile || std::ranges::any_of(sources, owns_it)) continue;
      warnings_.set_file(unread.first);
      warnings_.report({"run.unreadable_file", fmt::format("Left out: {}.", unread.second.cause)});
    }
    return sources;
  }

 private:
  void claim(const Format& format, const InputFile& file) {
    const std::string name = format.group != nullptr ? format.group(file) : file.name();
    const size_t apart = format.group != nullptr ? 0 : sources_.size();  // An archive may hold one name twice.
    sources_.try_emplace({name, format.name, apart}, Source{&format, name}).first->second.files.push_back(file);
  }

  [[noreturn]] void fail(const std::string& path) const {
    if (unread_.empty()) throw FileError(path, "it is empty: there are no files in it");
    if (unread_.size() == 1) throw FileError(unread_.front().first, unread_.front().second.cause);
    std::string message = fmt::format("no profile among its {}", counted(std::ssize(unread_), "file"));
    const auto likeliest = std::ranges::find_if(unread_, [](const auto& one) { return one.second.meant_as_profile; });
    if (likeliest != unread_.end()) message += fmt::format("; {}: {}", likeliest->first, likeliest->second.cause);
    throw FileError(path, message);
  }

  Progress* progress_;
  WarningLog& warnings_;
  std::map<std::tuple<std::string, std::string_view, size_t>, Source> sources_;
  std::vector<std::pair<std::string, Diagnosis>> unread_;
};

}  // namespace

void regroup_sources(std::vector<Source>& sources) {
  for (const Format* format : all_formats()) {
    if (format->regroup == nullptr) continue;
    std::vector<InputFile> files;
    for (const Source& source : sources) {
      if (source.format == format) files.insert(files.end(), source.files.begin(), source.files.end());
    }
    std::erase_if(sources, [&](const Source& source) { return source.format == format; });
    for (const std::vector<InputFile>& group : format->regroup(files))
      sources.push_back({format, group.front().name(), group});
  }
}

std::vector<Source> discover(const std::string& path, Progress* progress, WarningLog& warnings) {
  Search search(progress, warnings);
  search.add(list_files(path, warnings), 0);
  return search.finish(path);
}

}  // namespace opscope
