#pragma once

#include <bitset>

#include "base/digits.h"
#include "base/text.h"
#include "base/warning.h"
#include "io/csv_layout.h"
#include "io/input_file.h"

namespace opscope {

// The rows of a table as people save it: with any separator, line end, encoding mark and decimal mark, titles above the
// header, blank rows, and the header repeated. Rows that are cut off or have too many cells are reported and skipped.
class CsvRows {
 public:
  using Column = std::optional<size_t>;  // A column that is not there reads as empty.

  // Throws FileError unless a row passes the test.
  CsvRows(const InputFile& file, const HeaderTest& test, WarningLog& warnings, Progress* progress = nullptr);
  // The same for text that is open already. `file` names it in messages.
  CsvRows(std::string file, std::unique_ptr<ByteSource> text, const HeaderTest& test, WarningLog& warnings);

  const CsvHeader& header() const { return layout_.header; }
  Column column(std::string_view alternatives) const { return header().find(alternatives); }
  // Throws FileError, naming the column, where there is none.
  Column required_column(std::string_view alternatives) const;

  bool next();
  // Takes about `bytes` of the next rows away, as a table that another thread can read and that reports to `warnings`.
  // Null where the rest is for next().
  std::unique_ptr<CsvRows> take_piece(size_t bytes, WarningLog& warnings);

  // Of the current row. Empty for "N/A" and the like. Valid until the next row.
  std::string_view text(Column column) const;
  // The number times 10^`scale`, exactly.
  std::optional<int64_t> scaled(Column column, int scale);
  std::optional<int64_t> integer(Column column) { return scaled(column, 0); }
  int64_t integer_or(Column column, int64_t otherwise) {
    const int64_t number = plain_digits(column);
    return number >= 0 ? number : column ? integer(column).value_or(otherwise) : otherwise;
  }
  std::optional<double> number(Column column);
  // As scaled(), but throws FileError where a spreadsheet has rounded whole digits away, as in 1.69512E+15.
  std::optional<int64_t> timestamp(Column column, int scale);
  int64_t timestamp_or(Column column, int64_t otherwise) {
    constexpr int64_t kLargestKept = 999'999'999'999'999;
    const int64_t time = plain_digits(column);
    return time >= 0 && (has_exact_timestamp_ || time <= kLargestKept) ? time
                                                                       : timestamp(column, 0).value_or(otherwise);
  }
  // Whether the timestamps so far look cut to the 15 digits that a spreadsheet keeps.
  bool has_cut_timestamps() const;
  // The text, with a whole number in it in plain form.
  std::string plain_text(Column column) { return std::string(plain(column, true)); }
  // Reports that the cell could not be used, unless it is empty.
  void reject_cell(Column column);
  // Reports that the current row is of no use.
  void reject();

 private:
  CsvRows(const CsvRows& whole, std::string_view rows, WarningLog& warnings);

  int64_t line() const;
  void drop_used();
  void pass_record();
  bool split_next();
  void split_as_utf8(std::string_view row);
  // Nearly every cell is plain digits, which need none of the care that a spreadsheet's numbers do. Otherwise -1.
  int64_t plain_digits(Column column) const {
    if (!column || *column >= record_.cells.size()) return -1;
    const std::string_view cell = record_.cells[*column];
    uint64_t number = 0;
    const bool is_plain = !cell.empty() && cell.size() < kSafeDigits && read_digits(cell, number) == cell.size();
    return is_plain ? static_cast<int64_t>(number) : -1;
  }
  std::string_view plain(Column column, bool is_whole);
  void note_digits(std::string_view timestamp);

  std::string file_;
  WarningLog& warnings_;
  std::unique_ptr<ByteSource> source_;
  CsvLayout layout_;
  std::string buffer_;
  size_t used_ = 0;
  bool exhausted_ = false;
  bool is_all_utf8_ = false;  // Known once the rest of the text is in the buffer.
  CsvRecord record_;
  int64_t offset_ = 0;      // Of the current row.
  int64_t first_line_ = 1;  // Of the buffer.
  std::string number_;
  std::string converted_;  // The current row, where it was not UTF-8.
  bool has_exact_timestamp_ = false;
  std::bitset<10> last_kept_digits_;
};

}  // namespace opscope
