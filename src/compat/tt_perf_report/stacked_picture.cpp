#include "compat/tt_perf_report/stacked_picture.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "base/units.h"
#include "base/utf8.h"
#include "io/process.h"

namespace opscope {
namespace {

std::string label_text(const Value& cell) {
  std::string text;
  for (const char c : printable(exact_text(cell))) {
    const bool is_markup = c == '<' || c == '>' || c == '&' || c == '"' || c == '\\' || c == ']';
    text += is_markup ? fmt::format("&#{};", static_cast<int>(c)) : std::string(1, c);
  }
  return text;
}

std::string stacked_dot(const Table& stacked, bool colours_each_row) {
  constexpr size_t kMostBars = 48;
  constexpr double kWidestBar = 420;
  constexpr std::array kColours = {"#4269d0", "#efb118", "#3ca951", "#ff725c", "#a463f2", "#6cc5b0", "#9c6b4e"};
  const Table shown = stacked.folded(kMostBars);
  const auto time_of = [&](size_t row) { return shown.at(row, "time_ns").number().value_or(0); };
  double longest = 1, total = 0;
  for (size_t row = 0; row < shown.rows.size(); ++row) {
    longest = std::max(longest, time_of(row));
    total += time_of(row);
  }
  std::string rows;
  std::map<std::string, size_t> categories;
  for (size_t row = 0; row < shown.rows.size(); ++row) {
    const std::string category = label_text(shown.at(row, "category"));
    const size_t colour = colours_each_row ? row : categories.try_emplace(category, categories.size()).first->second;
    const Value& device = shown.at(row, "device");
    rows += fmt::format(
        R"(<tr><td align="right">{}{} </td><td align="left" width="{}" height="14" fixedsize="true" bgcolor="{}"></td>)"
        R"(<td align="right"> {}</td><td align="right"> {}</td><td align="left"> {} </td></tr>)",
        device.is_null() ? "" : fmt::format("Device {}: ", exact_text(device)), label_text(shown.at(row, "name")),
        std::max<int64_t>(std::llround(kWidestBar * time_of(row) / longest), 1), kColours[colour % kColours.size()],
        human_duration(time_of(row)), label_text(human_percent(shown.at(row, "share").number().value_or(0))), category);
  }
  return fmt::format(R"(digraph {{ pad=0.2; node [shape=plain, fontname="sans-serif", fontsize=11]; bars [label=<)"
                     R"(<table border="0" cellspacing="3" cellpadding="0"><tr><td colspan="5" height="28">)"
                     R"(<b>Device time by group: {} in all</b></td></tr>{}</table>>] }})",
                     human_duration(total), rows);
}

}  // namespace

std::string stacked_picture(const Table& stacked, bool colours_each_row) {
  if (!find_program("dot")) throw PictureFailure("it needs Graphviz's program dot");
  ProgramResult result = run_program({.arguments = {"dot", "-Tpng"}, .input = stacked_dot(stacked, colours_each_row)});
  if (!result.succeeded()) throw PictureFailure("dot ended with " + result.failure());
  return std::move(result.output);
}

}  // namespace opscope
