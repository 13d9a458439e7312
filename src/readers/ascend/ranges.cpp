#include "readers/ascend/ranges.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/json_writer.h"
#include "base/text.h"
#include "io/json.h"
#include "readers/ascend/settings.h"

namespace opscope::ascend {
namespace {

// Some versions escape the quotes once too often.
Json described_collective(std::string_view message) {
  if (!message.starts_with('{') || !contains(message, "groupName")) return {};
  std::optional<Json> json = Json::parse(message);
  if (!json) {
    std::string plain(message);
    std::erase(plain, '\\');
    json = Json::parse(plain);
  }
  return json.value_or(Json());
}

std::string collective_arguments(const Json& description) {
  std::string type = description["dataType"].text, json;
  for (char& c : type) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  JsonWriter out(json);
  out.begin_object().key("data_type").text(type);
  if (const std::optional<int64_t> count = description["count"].integer()) out.key("count").integer(*count);
  out.end_object();
  return json;
}

}  // namespace

SpanId add_range(HostCall call, std::string_view domain, std::optional<int64_t> connection, Capture& capture) {
  const StringId category = capture.strings.intern(domain.empty() ? "mstx" : domain);
  DetailsId& details = capture.range_details[category];
  if (details == kNoDetails) details = capture.builder.add_details({.category = category});
  call.details = details;
  const SpanKind kind = call.window.length() == 0 ? SpanKind::kInstant
                        : domain == "Module"      ? SpanKind::kModule
                                                  : SpanKind::kAnnotation;
  const SpanId span =
      add_host_span(call, kind, capture, kind == SpanKind::kAnnotation ? SpanRole::kUserRange : SpanRole::kNone);
  if (!connection) return span;
  capture.range_messages[*connection] = call.name;
  capture.builder.ties().add(TieKind::kLaunch, TieEnd::kCause, *connection, span);
  return span;
}

void adopt_described_collectives(Capture& capture) {
  const absl::flat_hash_map<int64_t, StringId>& messages = capture.range_messages;
  if (messages.empty() || std::ranges::count(capture.tasks, SpanKind::kCommunication, &Task::kind) > 0) return;
  std::vector<Task*> tasks;
  for (Task& task : capture.tasks) {
    if (!is_device_work(task.kind) && messages.contains(task.connection)) tasks.push_back(&task);
  }
  std::ranges::stable_sort(tasks, {}, &Task::start);
  StringPool& strings = capture.strings;
  std::map<std::string, int64_t> calls;
  absl::flat_hash_map<StringId, DetailsId> details;
  for (Task* task : tasks) {
    const Json description = described_collective(strings[messages.at(task->connection)]);
    const std::string &operation = description["opName"].text, &id = description["groupName"].text;
    if (operation.empty() || id.empty()) continue;
    const std::string group = group_hash(id);
    const std::string_view digits = std::string_view(group).substr(group.size() - std::min<size_t>(group.size(), 3));
    task->kind = SpanKind::kCommunication;
    task->name = strings.intern(fmt::format("{}__{}_{}_1", operation, digits, calls[group + operation]++));
    task->group = task->lane = strings.intern(group);
    capture.process_group(task->group).id = strings.intern(id);
    const StringId arguments = strings.intern(collective_arguments(description));
    DetailsId& known = details[arguments];
    if (known == kNoDetails) known = capture.builder.add_details({.arguments = arguments});
    task->details = known;
    const std::optional<int64_t> source = description["srcRank"].integer();
    task->peer_index = valid_rank(source ? source : description["destRank"].integer()).value_or(kUnknown);
  }
}

}  // namespace opscope::ascend
