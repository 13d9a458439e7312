#include "export/redactor.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>

#include "base/error.h"
#include "base/text.h"
#include "export/private_text.h"

namespace opscope {
namespace {

constexpr std::array<std::pair<std::string_view, std::string_view>, 2> kPrivateColumns = {
    {{"evidence_config_environment", "value"}, {"HostInfo", "hostName"}}};

std::string without_last_slashes(const std::string& path) { return path.substr(0, path.find_last_not_of('/') + 1); }

bool is_home_folder(const std::string& path) {
  const std::string parent = path.substr(0, path.rfind('/'));
  const char* own = std::getenv("HOME");
  return parent == "/home" || parent == "/Users" || (own != nullptr && path == without_last_slashes(own));
}

bool continues_name(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0; }

// The longest key that `text` starts with, as a whole word.
template <typename Table>
auto longest_key(const Table& table, std::string_view text) {
  for (std::string_view start = text; !start.empty();) {
    auto nearest = table.upper_bound(start);
    if (nearest == table.begin()) break;
    const std::string& key = (--nearest)->first;
    const size_t shared = std::ranges::mismatch(key, start).in1 - key.begin();
    if (shared == key.size() && (shared == text.size() || !continues_name(text[shared]))) return nearest;
    start = start.substr(0, std::min(shared, key.size() - 1));
  }
  return table.end();
}

template <typename Table>
std::string with_keys_replaced(const Table& table, std::string_view text) {
  if (table.empty()) return std::string(text);
  std::string out;
  for (size_t at = 0; at < text.size();) {
    const auto found = at > 0 && continues_name(text[at - 1]) ? table.end() : longest_key(table, text.substr(at));
    found == table.end() ? out += text[at] : out += found->second;
    at += found == table.end() ? 1 : found->first.size();
  }
  return out;
}

// "CANN version: 8.0; Host: trainer"
Value without_private_properties(const Value& properties) {
  const std::string all = exact_text(properties);
  std::vector<std::string> kept;
  for (const std::string_view one : split(all, ';')) {
    if (!is_private_label(trim(one.substr(0, one.find(':'))))) kept.emplace_back(one);
  }
  return text_or_null(trim(join(kept, ";")));
}

}  // namespace

void Redactor::add_path(const std::string& path, const std::string& alias) {
  const std::string whole = without_last_slashes(path), other = without_last_slashes(alias);
  if (whole.empty() || paths_.contains(whole)) return;
  const std::string& named = other.empty() ? whole : other;
  std::string name = is_home_folder(whole) ? "home" : named.substr(named.rfind('/') + 1);
  if (const size_t count = ++paths_named_[name]; count > 1) name += fmt::format(" ({})", count);
  for (const std::string& spelling : {whole, other}) {
    if (contains(spelling, "/")) paths_[spelling] = name;
  }
  add_worker(whole);
}

void Redactor::add_worker(std::string_view file) {
  const WorkerName worker = worker_named_in(file);
  if (worker.text.empty()) return;
  const size_t number = host_numbers_.try_emplace(worker.host, host_numbers_.size() + 1).first->second;
  const size_t rest = worker.text.starts_with(worker.host) ? worker.host.size() : worker.text.rfind('_');
  workers_[worker.text] = fmt::format("host{}{}", number, worker.text.substr(rest));
}

void Redactor::add_run(const Run& run, const Selection& selection) {
  if (!is_on_) return;
  for (const RunEntry& entry : run.entries) add_worker(entry.file);
  for (const Warning& warning : run.warnings) add_worker(warning.file);
  const auto first = std::ranges::find_if(run.entries, [&](const RunEntry& entry) {
    return entry.process == 0 && (selection.ranks.empty() || std::ranges::count(selection.ranks, entry.rank) > 0);
  });
  if (first == run.entries.end()) return;
  const auto note_folder = [&](const std::string& file) {
    // A home folder, or one at the top such as /tmp, is nobody's project.
    if (std::ranges::count(file, '/') > 2 && contains(file, ".py") && !is_home_folder(file.substr(0, file.rfind('/'))))
      code_folders_.insert(file.substr(0, file.rfind('/')));
    return std::string();
  };
  try {
    const std::shared_ptr<const Profile> profile = first->load();
    for (size_t id = 0; id < profile->strings.size(); ++id)
      with_paths_replaced(profile->strings[static_cast<StringId>(id)], note_folder);
  } catch (const FileError&) {
    // The report warns of it. Source files then go by their names alone.
  }
}

// From where Python imports it; else from the outermost folder above it that holds code; else by its name alone.
std::string Redactor::within_project(const std::string& file) const {
  for (const std::string_view library : {"-packages/", "/lib/python"}) {
    const size_t at = file.rfind(library), end = at == file.npos ? at : file.find('/', at + library.size() - 1);
    if (end != file.npos) return file.substr(end + 1);
  }
  size_t end = file.find('/');
  while (end != file.rfind('/') && !code_folders_.contains(std::string_view(file).substr(0, end)))
    end = file.find('/', end + 1);
  return file.substr(end + 1);
}

void Redactor::redact_json(Json& json) const {
  std::erase_if(json.items, [](const Json& item) {
    return item.type != Json::Type::kNumber && item.type != Json::Type::kBoolean && is_private_label(item.key);
  });
  json.key = redacted_text(json.key);
  if (json.type == Json::Type::kString) json.text = redacted_text(json.text);
  for (Json& item : json.items) redact_json(item);
}

std::string Redactor::redacted_text(std::string_view text) const {
  // Within JSON, escapes would hide where a path or a line starts.
  const bool may_be_json = (text.starts_with('{') || text.starts_with('[')) && contains(text, "\"");
  if (std::optional<Json> json = may_be_json ? Json::parse(text) : std::nullopt) {
    const std::string before = json->dump();
    redact_json(*json);
    const std::string after = json->dump();
    return after == before ? std::string(text) : after;
  }
  const std::string relative = with_paths_replaced(with_keys_replaced(paths_, without_quoted_source(text)),
                                                   [this](const std::string& file) { return within_project(file); });
  return without_embedded_names(with_keys_replaced(workers_, relative));
}

std::string_view Redactor::text(std::string_view text) {
  if (!is_on_) return text;
  const size_t known = seen_.size();
  const StringId id = seen_.intern(text);
  if (seen_.size() > known) {
    if (std::string clean = redacted_text(text); clean != text) changed_[id] = std::move(clean);
  }
  const auto changed = changed_.find(id);
  return changed != changed_.end() ? changed->second : text;
}

void Redactor::redact(std::string& own) { own = std::string(text(own)); }

void Redactor::redact(Value& value) {
  if (const std::string* own = value.text()) {
    if (const std::string_view clean = text(*own); clean.data() != own->data()) value = clean;
  } else if (value.list() != nullptr) {
    Value::List items = *value.list();
    for (Value& item : items) redact(item);
    value = std::move(items);
  }
}

bool Redactor::has_private_cells(std::string_view table) {
  return table == "environment_variables" || table == "profile_properties" ||
         std::ranges::any_of(kPrivateColumns, [&](const auto& column) { return column.first == table; });
}

bool Redactor::redact_row(std::string_view table, const std::vector<Column>& columns, Row& row) {
  if (!is_on_) return true;
  if (table == "environment_variables") return false;
  for (size_t index = 0; index < row.size(); ++index) {
    Value& cell = row[index];
    if (cell.text() == nullptr && cell.list() == nullptr) continue;
    const std::string_view column = columns[index].name;
    if (table == "profile_properties" && column == "name" && is_private_label(exact_text(cell))) return false;
    if (table == "operation_source" && column == "text" && !exact_text(cell).starts_with("File \"")) return false;
    if (table == "operation_source" && column == "part" && cell != "stack" && cell != "error") return false;
    if (table == "environment" && column == "properties") cell = without_private_properties(cell);
    if (std::ranges::count(kPrivateColumns, std::pair(table, column)) > 0) cell = {};
    redact(cell);
  }
  return true;
}

Report Redactor::redacted(Report report) {
  if (!is_on_) return report;
  redact(report.title);
  std::erase_if(report.facts, [](const Fact& fact) { return is_private_label(fact.label); });
  for (Fact& fact : report.facts) redact(fact.text);
  for (Chart& chart : report.charts) redact(chart.title);
  for (Table& table : report.tables) {
    redact(table.title);
    redact(table.note);
    for (Column& column : table.columns) redact(column.label);
    std::vector<Row> kept;
    for (Row& row : table.rows) {
      if (redact_row(table.name, table.columns, row)) kept.push_back(std::move(row));
    }
    table.rows = std::move(kept);
  }
  for (Finding& finding : report.findings) {
    redact(finding.title);
    redact(finding.advice);
    for (auto& evidence : finding.evidence) redact(evidence.second);
  }
  for (Warning& warning : report.warnings) {
    redact(warning.file);
    redact(warning.message);
  }
  return report;
}

}  // namespace opscope
