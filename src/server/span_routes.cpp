#include <algorithm>
#include <array>

#include "base/text.h"
#include "io/json.h"
#include "render/json.h"
#include "server/flame/flame.h"
#include "server/placed_profile.h"
#include "server/reports.h"
#include "server/routes.h"
#include "server/tables.h"
#include "server/timeline/search.h"
#include "server/timeline/span_context.h"
#include "views/list/views.h"

namespace opscope {

struct SpanMatches {
  struct Match {
    Nanos start;
    uint32_t profile;
    SpanId span;
    Nanos duration;
    bool has_shapes;  // Those that were asked for.
  };
  std::vector<Match> by_start;
};

namespace {

constexpr size_t kMostLinks = 200;

void write_span_object(JsonWriter& out, const PlacedProfile& placed, SpanId span) {
  placed.write_span(out.begin_object(), span);
  out.end_object();
}

void write_context(JsonWriter& out, const PlacedProfile& placed, const SpanContext& context) {
  static constexpr std::array<std::string_view, 3> kLinkKinds = {"launch", "backward", "flow"};
  write_json(out.key("module"), text_or_null(context.module));
  write_json(out.key("device_time"), context.device_time);
  write_json(out.key("source"), text_or_null(context.source));
  write_json(out.key("no_launch"), text_or_null(context.no_launch));
  out.key("origin").begin_array();
  for (const SpanId id : context.origin) {
    const Profile& profile = placed.index->profile();
    placed.write_span(out.begin_object(), id);
    write_json(out.key("input_shapes"), text_or_null(profile.strings[profile.timeline.details_of(id).input_shapes]));
    out.end_object();
  }
  out.end_array();
  out.key("ancestors").begin_array();
  for (const SpanId ancestor : context.ancestors) write_span_object(out, placed, ancestor);
  out.end_array().key("total_links").integer(context.total_links).key("links").begin_array();
  for (const SpanLink& link : context.links) {
    out.begin_object().key("kind").text(kLinkKinds[static_cast<size_t>(link.kind)]);
    write_span_object(out.key("from"), placed, link.from);
    write_span_object(out.key("to"), placed, link.to);
    out.end_object();
  }
  out.end_array();
}

// Computing every view would make a click slow, so only the first that is about such spans is looked through.
const View* view_that_totals(SpanKind kind) {
  const std::vector<Facet> needs = {is_device_work(kind) ? Facet::kDeviceWork : Facet::kOperators};
  if (!is_device_work(kind) && kind != SpanKind::kOperator) return nullptr;
  const auto found = std::ranges::find(all_views(), needs, &View::needs);
  return found == all_views().end() ? nullptr : &*found;
}

void write_rows_of_span(JsonWriter& out, const Call& call, const Profile& profile, SpanId span) {
  const View* view = view_that_totals(profile.timeline.spans.kind[span]);
  if (view == nullptr) return;
  const auto report = kept_report(call, *view, {call.served}, {.selection = {.ranks = {profile.rank}}});
  const Value name = profile.name_of(span);
  for (const Table& table : report->tables) {
    for (size_t column = 0; column < table.columns.size(); ++column) {
      const auto holds_name = [&](const Row& row) { return row[column] == name; };
      if (!table.columns[column].has(kSpanName) || std::ranges::none_of(table.rows, holds_name)) continue;
      out.begin_object().key("view").text(view->name).key("table").text(table.name).key("title").text(table.title);
      out.key("column").text(table.columns[column].name).end_object();
    }
  }
}

// A browser would round integers beyond 2^53, such as addresses and ids.
void quote_long_integers(Json& value) {
  constexpr size_t kExactDigits = 15;
  const bool is_integer = value.type == Json::Type::kNumber && value.text.find_first_of(".eE") == std::string::npos;
  if (is_integer && value.text.size() > kExactDigits) value.type = Json::Type::kString;
  for (Json& item : value.items) quote_long_integers(item);
}

// Tables write shapes in several ways, "8x64" or "[[8,64],[]]", and may leave out the last, so only the sizes count.
bool begins_with_sizes(std::string_view shapes, std::string_view wanted) {
  const auto sizes_in = [](std::string_view text) {
    std::string sizes;
    for (size_t at = 0; at < text.size(); ++at) {
      if (!is_digit(text[at])) continue;
      sizes += text[at];
      if (at + 1 == text.size() || !is_digit(text[at + 1])) sizes += ' ';
    }
    return sizes;
  };
  return sizes_in(shapes).starts_with(sizes_in(wanted));
}

std::shared_ptr<const SpanMatches> find_matches(const Call& call) {
  const Selection selection = call.selection();
  const bool exact = call.choice("exact", {"false", "true"}) == 1;
  const std::string shapes = call.text("shapes");
  const auto matches = std::make_shared<SpanMatches>();
  for (const size_t number : listed_profiles(call)) {
    const PlacedProfile placed = placed_profile(call, number);
    const Profile& profile = placed.index->profile();
    if (!selection.ranks.empty() && std::ranges::count(selection.ranks, profile.rank) == 0) continue;
    for (const SpanId span : find_spans(Scope(profile, selection), call.text("text"), exact, short_name)) {
      const Nanos start = placed.placement.on_axis(profile.timeline.spans.start[span]);
      const bool has_shapes =
          !shapes.empty() && begins_with_sizes(profile.strings[profile.timeline.details_of(span).input_shapes], shapes);
      matches->by_start.push_back(
          {start, static_cast<uint32_t>(number), span, profile.timeline.spans.duration[span], has_shapes});
    }
  }
  // A kernel bears no shapes, even where its row names those of its operator.
  if (std::ranges::any_of(matches->by_start, &SpanMatches::Match::has_shapes))
    std::erase_if(matches->by_start, [](const SpanMatches::Match& one) { return !one.has_shapes; });
  std::ranges::stable_sort(matches->by_start, {}, &SpanMatches::Match::start);
  return matches;
}

}  // namespace

HttpResponse get_timeline_span(const Call& call) {
  const PlacedPart found = find_part(call, call.captures[1], Part::kSpan);
  const Profile& profile = found.profile.index->profile();
  const SpanId span = found.which;
  const Details& details = profile.timeline.details_of(span);
  const Scope scope(profile, {.step_marker = call.text("step-marker")});
  const std::optional<size_t> step = step_at(scope.all_steps(), scope.anchor(span));
  Json arguments = Json::parse(profile.strings[details.arguments]).value_or(Json{.type = Json::Type::kObject});
  quote_long_integers(arguments);
  return json_reply([&](JsonWriter& out) {
    found.profile.write_span(out, span);
    out.key("rank").integer(profile.rank).key("self_time").integer(profile.timeline.spans.self_time[span]);
    write_json(out.key("step"), step ? scope.all_steps()[*step].number : std::nullopt);
    write_json(out.key("category"), text_or_null(profile.strings[details.category]));
    write_json(out.key("input_shapes"), text_or_null(profile.strings[details.input_shapes]));
    write_json(out.key("operator_type"), text_or_null(profile.strings[details.operator_type]));
    write_json(out.key("input_types"), text_or_null(profile.strings[details.input_types]));
    write_json(out.key("bytes"), details.bytes);
    out.key("arguments").raw(arguments.dump());
    write_context(out, found.profile, context_of(*found.profile.index, span, kMostLinks));
    write_rows_of_span(out.key("rows").begin_array(), call, profile, span);
    out.end_array();
  });
}

HttpResponse get_timeline_search(const Call& call) {
  if (call.text("text").empty()) throw Error("text must be given");
  const auto matches = call.served->matches.get(call.key_without({"index", "from", "during", "longest"}),
                                                [&] { return find_matches(call); });
  const std::vector<SpanMatches::Match>& all = matches->by_start;
  const int64_t total = std::ssize(all);
  auto first_from =
      std::ranges::lower_bound(all, call.time("from").value_or(-kLatestTime), {}, &SpanMatches::Match::start);
  if (const std::optional<Nanos> during = call.time("during")) {
    first_from = std::ranges::upper_bound(all, *during, {}, &SpanMatches::Match::start);
    if (first_from != all.begin()) --first_from;
  }
  const bool wants_longest = call.choice("longest", {"false", "true"}) == 1;
  const auto first = wants_longest ? std::ranges::max_element(all, {}, &SpanMatches::Match::duration) : first_from;
  const int64_t wanted = call.integer("index").value_or(first - all.begin());
  return json_reply([&](JsonWriter& out) {
    out.key("total").integer(total);
    if (total == 0) return void(out.key("index").null().key("span").null());
    const int64_t index = (wanted % total + total) % total;
    out.key("index").integer(index);
    write_span_object(out.key("span"), placed_profile(call, all[index].profile), all[index].span);
  });
}

HttpResponse get_flame(const Call& call) {
  const FlameTime time = call.choice("time", {"host", "device"}) == 0 ? FlameTime::kHost : FlameTime::kDevice;
  const bool bottom_up = call.choice("direction", {"top-down", "bottom-up"}) == 1;
  const auto flame = call.served->flames.get(call.key_without({"focus"}), [&] {
    return std::make_shared<FlameGraph>(call.while_wanted(*call.served), call.selection(), time, bottom_up);
  });
  const FlameBoxes shown = flame->boxes(call.integer("focus").value_or(CallTree::kRoot));
  if (shown.boxes.empty()) throw HttpError(404, "The graph has no such node.");
  return json_reply([&](JsonWriter& out) {
    out.key("cut").boolean(shown.is_cut).key("nodes").begin_array();
    for (const FlameBox& box : shown.boxes) {
      out.begin_object().key("id").integer(box.id).key("depth").integer(box.depth).key("name").text(box.name);
      out.key("short_name").text(short_span_name(box.name, box.kind));
      out.key("kind").text(kind_name(box.kind)).key("total_ns").integer(box.total);
      out.key("self_ns").integer(box.self_time).key("calls").integer(box.calls).end_object();
    }
    out.end_array();
  });
}

}  // namespace opscope
