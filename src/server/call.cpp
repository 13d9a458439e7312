#include "server/call.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/numbers.h"
#include "base/text.h"
#include "io/json.h"

namespace opscope {
namespace {

template <typename Parse>
auto parsed_parameter(const std::string& name, const std::string& text, std::string_view wanted, Parse parse) {
  const auto value = parse(text);
  if (!text.empty() && !value) throw Error(fmt::format("{} takes {}, not '{}'", name, wanted, text));
  return value;
}

// Far beyond any profile, and small enough to add to a profile's own times.
std::optional<Nanos> parse_axis_time(std::string_view text) {
  const std::optional<Nanos> time = parse_scaled(text, 0);
  return time ? std::optional(std::clamp(*time, -kLatestTime / 8, kLatestTime / 8)) : std::nullopt;
}

}  // namespace

std::vector<std::string> Call::every(const std::string& name) const {
  std::vector<std::string> values;
  const auto given = request.parameters.equal_range(name);
  for (auto next = given.first; next != given.second; ++next) {
    if (!next->second.empty()) values.push_back(next->second);
  }
  return values;
}

std::string Call::text(const std::string& name) const {
  const std::vector<std::string> values = every(name);
  return values.empty() ? "" : values.back();
}

std::vector<std::string> Call::list(const std::string& name) const {
  const std::string joined = join(every(name), ",");
  if (joined.empty()) return {};
  const std::vector<std::string_view> items = split(joined, ',');
  return {items.begin(), items.end()};
}

std::optional<int64_t> Call::integer(const std::string& name) const {
  return parsed_parameter(name, text(name), "a whole number", parse_integer);
}

std::optional<double> Call::number(const std::string& name) const {
  return parsed_parameter(name, text(name), "a number", parse_double);
}

std::optional<Nanos> Call::time(const std::string& name) const {
  return parsed_parameter(name, text(name), "nanoseconds", parse_axis_time);
}

size_t Call::choice(const std::string& name, const std::vector<std::string>& choices) const {
  const auto index_of_choice = [&](const std::string& value) {
    const auto found = std::ranges::find(choices, value);
    return found == choices.end() ? std::nullopt : std::optional<size_t>(found - choices.begin());
  };
  return parsed_parameter(name, text(name), join(choices, " or "), index_of_choice).value_or(0);
}

Selection Call::selection() const {
  Selection chosen{.step_marker = text("step-marker")};
  if (!text("rank").empty()) chosen.ranks = parse_number_list(text("rank"), "rank");
  if (!text("step").empty()) chosen.steps = parse_number_list(text("step"), "step");
  const auto parse_range = [](const std::string& range) -> std::optional<Interval> {
    const std::vector<std::string_view> ends = split(range, ',');
    if (ends.size() != 2) return std::nullopt;
    const std::optional<Nanos> start = parse_axis_time(ends[0]), end = parse_axis_time(ends[1]);
    return start && end && *start <= *end ? std::optional(Interval{*start, *end}) : std::nullopt;
  };
  chosen.range = parsed_parameter("range", text("range"), "START,END in nanoseconds", parse_range);
  for (const std::string& item : list("range-shift")) {
    const size_t colon = item.find(':');
    const std::optional<int64_t> rank = parse_integer(item.substr(0, colon));
    const std::optional<Nanos> shift = colon == item.npos ? std::nullopt : parse_axis_time(item.substr(colon + 1));
    if (!rank || !shift) throw Error(fmt::format("range-shift takes RANK:NANOSECONDS,..., not '{}'", item));
    chosen.range_shifts[*rank] = *shift;
  }
  return chosen;
}

Run Call::while_wanted(ServedRun& of) const {
  Run run = of.run();
  for (RunEntry& entry : run.entries) {
    entry.load = [this, load = std::move(entry.load)] {
      if (request.client_has_left()) throw Error("The client has left.");
      return load();
    };
  }
  return run;
}

std::string Call::body_text(std::string_view member) const {
  const Json value = Json::parse(body).value_or(Json())[member];
  if (value.type != Json::Type::kString || value.text.empty() || value.text.find('\0') != std::string::npos) {
    throw Error(fmt::format(R"(The body must be JSON such as {{"{}": "..."}})", member));
  }
  return value.text;
}

std::string Call::key_without(const std::vector<std::string_view>& ignored) const {
  std::string key;
  JsonWriter out(key);
  out.text(request.path).text(body);
  for (const auto& [name, value] : request.parameters) {
    if (name != "token" && std::ranges::count(ignored, name) == 0) out.key(name).text(value);
  }
  // Another run may have been opened anew under the same id.
  for (const std::string& id : list("with")) out.integer(workbench.find(id)->serial());
  return key;
}

}  // namespace opscope
