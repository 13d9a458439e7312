#pragma once

#include <memory>
#include <optional>
#include <string>

#include "report/value.h"

namespace opscope {

struct CellStyle {
  bool bold = false;
  bool centred = false;
  std::optional<uint32_t> fill;  // 0xRRGGBB
  std::string number_format;
  uint8_t indent = 0;
};

// Writes an xlsx file in constant memory, so sheets and their rows must come in order. Text is never a formula.
class Workbook {
 public:
  using Style = size_t;
  static constexpr Style kPlain = 0;
  static constexpr size_t kRowsPerSheet = 1'048'576;

  Workbook();
  ~Workbook();

  Style add_style(const CellStyle& style);
  // Later calls write to this sheet. A name that Excel refuses, or that is taken, is changed as little as it takes.
  void add_sheet(std::string_view name);
  void set_width(size_t column, double characters);
  // Keeps the first rows in view; with `filtered_columns`, puts a filter on the last of them.
  void set_header(size_t header_rows, size_t filtered_columns = 0, size_t total_rows = 0);
  void write(size_t row, size_t column, const Value& value, Style style = kPlain);
  void write_merged(size_t row, size_t first_column, size_t last_column, std::string_view text, Style style);
  // The file's bytes.
  std::string finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace opscope
