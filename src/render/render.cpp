#include "render/render.h"

#include <array>

namespace opscope {

std::span<const OutputFormat> output_formats() {
  static constexpr std::array kFormats = {
      OutputFormat{"text", "txt", "text/plain; charset=utf-8", render_text},
      OutputFormat{"json", "json", "application/json", render_json},
      OutputFormat{"csv", "csv", "text/csv; charset=utf-8", render_csv, false},
      OutputFormat{"md", "md", "text/markdown; charset=utf-8", render_markdown},
      OutputFormat{"xlsx", "xlsx", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", render_xlsx,
                   true, true},
      OutputFormat{"html", "html", "text/html; charset=utf-8", render_html},
  };
  return kFormats;
}

const OutputFormat* find_output_format(std::string_view name_or_extension) {
  for (const OutputFormat& format : output_formats()) {
    if (format.name == name_or_extension || format.extension == name_or_extension) return &format;
  }
  return nullptr;
}

}  // namespace opscope
