#include "server/tables.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "render/json.h"
#include "render/render.h"
#include "render/symbol.h"
#include "server/reports.h"
#include "server/row_query.h"

namespace opscope {
namespace {

constexpr int64_t kDefaultPageRows = 200;
constexpr int64_t kMostPageRows = 10'000;
constexpr int64_t kLargestExactInteger = int64_t{1} << 53;
constexpr size_t kShortNameLength = 90;

void write_cell(JsonWriter& out, const Value& cell, Unit unit) {
  const int64_t* integer = cell.integer();
  const bool too_large = integer != nullptr && (*integer > kLargestExactInteger || *integer < -kLargestExactInteger);
  write_json(out, too_large ? Value(exact_text(cell)) : cell, unit);
}

HttpResponse listing_as_file(const Call& call, const TableListing& listing) {
  const Table& whole = *listing.table;
  Report report{.title = whole.title, .tables = {{whole.name, whole.title, whole.columns, {}, whole.note}}};
  for (const size_t row : listing.rows) report.tables.front().rows.push_back(whole.rows[row]);
  return download_reply(call, report, whole.name);
}

// Nothing where every name in a table is that of a span. Some sources also name operations that have none, such as
// those that never reach the chip.
std::shared_ptr<const std::optional<SpanNameSet>> names_of_spans(ServedRun& served) {
  return served.span_names.get("", [&] {
    auto names = std::make_shared<std::optional<SpanNameSet>>();
    if (served.run().entries.size() != 1) return names;
    const std::shared_ptr<const Profile> profile = served.run().entries.front().load();
    if (!profile->operator_calls && !profile->memory_map) return names;
    names->emplace();
    for (const StringId name : std::set(profile->timeline.spans.name.begin(), profile->timeline.spans.name.end()))
      (*names)->emplace(profile->strings[name]);
    return names;
  });
}

// Their rows lead nowhere.
Value::List names_without_spans(const Call& call, const Table& table, const std::vector<size_t>& rows) {
  const auto names_spans = [](const Column& column) { return column.has(kSpanName); };
  if (std::ranges::none_of(table.columns, names_spans)) return {};
  const auto known = names_of_spans(*call.served);
  if (!known->has_value()) return {};
  const SpanNameSet& names = **known;
  Value::List missing;
  for (size_t column = 0; column < table.columns.size(); ++column) {
    for (const size_t row : names_spans(table.columns[column]) ? rows : std::vector<size_t>()) {
      const std::string* name = table.rows[row][column].text();
      if (name != nullptr && !names.contains(*name)) missing.emplace_back(*name);
    }
  }
  return missing;
}

}  // namespace

std::string short_name(std::string_view name) { return short_symbol(name, kShortNameLength); }

void write_column(JsonWriter& out, const Column& column) {
  out.begin_object().key("name").text(column.name).key("label").text(column.label.empty() ? column.name : column.label);
  out.key("unit").text(unit_name(column.unit)).key("additive").boolean(column.has(kAdditive));
  out.key("detail").boolean(column.has(kDetail)).key("span_name").boolean(column.has(kSpanName));
  out.key("stretch").boolean(column.has(kStretch)).key("timeline_step").boolean(column.has(kTimelineStep));
  out.key("sentence").boolean(column.has(kSentence)).key("during_call").boolean(column.has(kDuringCall)).end_object();
}

void write_rows(JsonWriter& out, const Table& table, const std::vector<size_t>& columns,
                const std::vector<size_t>& rows) {
  out.key("columns").begin_array();
  for (const size_t column : columns) write_column(out, table.columns[column]);
  out.end_array().key("rows").begin_array();
  for (const size_t row : rows) {
    out.begin_array();
    for (const size_t column : columns) write_cell(out, table.rows[row][column], table.columns[column].unit);
    out.end_array();
  }
  out.end_array().key("short").begin_object();
  for (const size_t column : columns) {
    if (table.columns[column].unit != Unit::kSymbol) continue;
    out.key(table.columns[column].name).begin_array();
    for (const size_t row : rows) {
      const std::string* name = table.rows[row][column].text();
      name != nullptr ? out.text(short_name(*name)) : out.null();
    }
    out.end_array();
  }
  out.end_object();
}

HttpResponse table_reply(const Call& call, const std::function<std::shared_ptr<const Table>()>& table) {
  const int64_t offset = call.integer("offset").value_or(0), limit = call.integer("limit").value_or(kDefaultPageRows);
  if (offset < 0 || limit < 0 || limit > kMostPageRows) throw Error("offset starts at 0, and limit is 0 to 10,000");
  const auto listing = call.served->listings.get(call.key_without({"offset", "limit", "format"}), [&] {
    const std::shared_ptr<const Table> whole = table();
    const RowQuery query{call.text("sort"), call.text("filter"), call.every("where")};
    return std::make_shared<TableListing>(TableListing{whole, query_rows(*whole, query), column_maxima(*whole)});
  });
  if (!call.text("format").empty()) return listing_as_file(call, *listing);

  const int64_t matching = std::ssize(listing->rows), first = std::min(offset, matching);
  std::vector<size_t> columns(listing->table->columns.size());
  std::iota(columns.begin(), columns.end(), 0);
  return json_reply([&](JsonWriter& out) {
    const std::vector<size_t> shown(listing->rows.begin() + first,
                                    listing->rows.begin() + std::min(first + limit, matching));
    write_rows(out, *listing->table, columns, shown);
    out.key("offset").integer(offset).key("total_rows").integer(std::ssize(listing->table->rows));
    out.key("matching_rows").integer(matching);
    write_json(out.key("maxima"), listing->maxima);
    write_json(out.key("not_spans"), names_without_spans(call, *listing->table, shown));
  });
}

HttpResponse download_reply(const Call& call, const Report& report, std::string_view file_stem) {
  const OutputFormat* format = find_output_format(call.text("format"));
  if (format == nullptr) throw Error(fmt::format("There is no format '{}'", call.text("format")));
  return {.body = format->is_made_to_be_sent() ? format->render(redactor_for(call).redacted(report), {})
                                               : format->render(report, {}),
          .media_type = std::string(format->media_type),
          .file_name = fmt::format("{}.{}", file_stem, format->extension)};
}

}  // namespace opscope
