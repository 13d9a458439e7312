#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "io/json.h"
#include "views/common/view.h"

namespace opscope {

// Takes out of what is made to be sent all that tells of the user or the machines: folders, names of users and hosts,
// the environment and source text (docs/reference/export.md). Tell it of the runs first. For one thread.
class Redactor {
 public:
  Redactor() = default;
  // With `include_private` it changes nothing.
  explicit Redactor(bool include_private) : is_on_(!include_private) {}

  // A path that the user opened, which goes by its last part from here on; or by that of `alias`, another name for it.
  void add_path(const std::string& path, const std::string& alias = "");
  // Learns the hosts from the names of the run's files, and the project's folders from its first selected profile.
  void add_run(const Run& run, const Selection& selection);

  bool is_on() const { return is_on_; }
  // Valid as long as this and `text` are.
  std::string_view text(std::string_view text);
  void redact(Value& value);
  // Whether redact_row() does more to a table of the model than redact() does to its cells.
  static bool has_private_cells(std::string_view table);
  // False for a row that must be left out altogether.
  bool redact_row(std::string_view table, const std::vector<Column>& columns, Row& row);
  Report redacted(Report report);

 private:
  using Replacements = std::map<std::string, std::string, std::less<>>;

  void add_worker(std::string_view file);
  std::string within_project(const std::string& file) const;
  std::string redacted_text(std::string_view text) const;
  void redact_json(Json& json) const;
  void redact(std::string& own);

  bool is_on_ = true;
  Replacements paths_, workers_;
  std::map<std::string, size_t> paths_named_, host_numbers_;
  std::set<std::string, std::less<>> code_folders_;  // Those that hold a source file themselves.
  StringPool seen_;
  std::unordered_map<StringId, std::string> changed_;
};

}  // namespace opscope
