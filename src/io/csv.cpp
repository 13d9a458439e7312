#include "io/csv.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.h"
#include "base/numbers.h"
#include "base/text.h"
#include "base/utf8.h"
#include "io/encoding.h"

namespace opscope {
namespace {

constexpr size_t kHeadBytes = 64 << 10;
constexpr size_t kBlockBytes = 96 << 10;  // Stays in the cache, and below the size that malloc maps anew.
constexpr size_t kLongestRow = size_t{64} << 20;

constexpr Problem kCutRow{"table.truncated", "The table stops in the middle of a row. Every complete row was kept."};
constexpr Problem kBadRow{"table.bad_row", "Rows that could not be read were left out of all figures."};

constexpr Problem kBadCell{"table.bad_cell",
                           "Cells that hold no usable number count as empty, so totals may be too low."};
constexpr Problem kCutTimes{"table.rounded_times",
                            "The times seem cut to a spreadsheet's 15 digits, so gaps, overlaps and the order of close "
                            "events may be wrong. Use the file as the profiler wrote it."};

// Whether the exponent reaches past the digits that are written.
bool lost_whole_digits(std::string_view number) {
  const size_t letter = number.find_first_of("eE");
  if (letter == number.npos) return false;
  const size_t point = number.find('.');
  const auto decimals = static_cast<int64_t>(point < letter ? letter - point - 1 : 0);
  return parse_scaled(number.substr(letter + 1), 0) > decimals;
}

// A last row of totals, or the fence that ends a pasted block. `rest` is what is known to follow.
bool is_added_footer(const std::vector<std::string_view>& cells, std::string_view rest) {
  constexpr size_t kNearTheEnd = 4096;
  if (rest.size() > kNearTheEnd || rest.find_first_not_of(",;\t\r\n ") != rest.npos) return false;
  const std::string label = heading_key(cells.front());
  return cells.front() == "```" || label == "total" || label == "grandtotal";
}

class NoBytes : public ByteSource {
  size_t read(char* /*buffer*/, size_t /*size*/) override { return 0; }
};

// Up to the last line end that is not within quotes.
std::string_view whole_rows(std::string_view text) {
  bool is_quoted = count_of('"', text) % 2 != 0;
  for (; !text.empty() && (is_quoted || text.back() != '\n'); text.remove_suffix(1)) is_quoted ^= text.back() == '"';
  return text;
}

}  // namespace

CsvRows::CsvRows(const InputFile& file, const HeaderTest& test, WarningLog& warnings, Progress* progress)
    : CsvRows(file.name(), file.open_text(progress), test, warnings) {}

CsvRows::CsvRows(const CsvRows& whole, std::string_view rows, WarningLog& warnings)
    : file_(whole.file_),
      warnings_(warnings),
      source_(std::make_unique<NoBytes>()),
      layout_(whole.layout_),
      buffer_(rows),
      exhausted_(true),
      offset_(whole.offset_),
      first_line_(whole.line()) {}

CsvRows::CsvRows(std::string file, std::unique_ptr<ByteSource> text, const HeaderTest& test, WarningLog& warnings)
    : file_(std::move(file)), warnings_(warnings), source_(std::move(text)), buffer_(source_->take(kHeadBytes)) {
  std::optional<CsvLayout> layout = find_csv_layout(buffer_, test);
  if (!layout) throw FileError(file_, "it has no row with the expected column names");
  layout_ = std::move(*layout);
  record_.size = layout_.rows_start;
  warnings_.set_file(file_);
}

CsvRows::Column CsvRows::required_column(std::string_view alternatives) const {
  if (const Column found = column(alternatives)) return found;
  throw FileError(file_, fmt::format("it has no column '{}'", alternatives.substr(0, alternatives.find('|'))));
}

void CsvRows::pass_record() {
  used_ += record_.size;
  offset_ += static_cast<int64_t>(std::exchange(record_.size, 0));
}

int64_t CsvRows::line() const { return first_line_ + count_of('\n', std::string_view(buffer_).substr(0, used_)); }

void CsvRows::drop_used() {
  first_line_ = line();
  buffer_.erase(0, std::exchange(used_, 0));
}

std::unique_ptr<CsvRows> CsvRows::take_piece(size_t bytes, WarningLog& warnings) {
  pass_record();
  drop_used();
  const size_t kept = buffer_.size();
  buffer_.resize(kept + bytes);
  buffer_.resize(kept + source_->fill(buffer_.data() + kept, bytes));
  const std::string_view rows = whole_rows(buffer_);
  if (rows.empty()) return nullptr;
  record_.size = rows.size();
  return std::unique_ptr<CsvRows>(new CsvRows(*this, rows, warnings));
}

bool CsvRows::split_next() {
  pass_record();
  if (exhausted_ && used_ == 0) is_all_utf8_ = is_utf8(buffer_);
  while (true) {
    const std::string_view rest = std::string_view(buffer_).substr(used_);
    record_.split(rest, layout_.separator);
    if (record_.size > kLongestRow) {
      throw FileError(file_, fmt::format("the row at line {} is over 64 MiB long; a quote may be unclosed", line()));
    }
    if (exhausted_ || record_.size < rest.size()) {
      const std::string_view row = rest.substr(0, record_.size);
      if (!is_all_utf8_ && !is_utf8(row)) split_as_utf8(row);
      return !rest.empty();
    }
    const std::string more = source_->take(std::max(kBlockBytes, rest.size()));
    exhausted_ = more.empty();
    drop_used();
    buffer_ += more;
  }
}

void CsvRows::split_as_utf8(std::string_view row) {
  if (layout_.encoding.empty()) layout_.encoding = guess_encoding(std::string_view(buffer_).substr(used_));
  const std::string message = fmt::format(
      "Rows that are not valid UTF-8 were read as {}, which is a guess. If names look wrong, save the "
      "table as CSV UTF-8.",
      layout_.encoding);
  warnings_.report({"table.not_utf8", message}, offset_);
  converted_ = to_utf8(row, layout_.encoding);
  record_.split(converted_, layout_.separator);
  record_.size = row.size();
}

bool CsvRows::next() {
  const std::vector<std::string>& headings = header().headings();
  const auto filled = [](std::string_view cell) { return !cell.empty(); };
  while (split_next()) {
    const std::vector<std::string_view>& cells = record_.cells;
    if (std::ranges::none_of(cells, filled) || std::ranges::equal(cells, headings)) continue;
    if (is_added_footer(cells, std::string_view(buffer_).substr(used_ + record_.size))) continue;
    if (record_.open_quote || (!record_.ended && (cells.size() < headings.size() || !source_->damage().empty()))) {
      warnings_.report(kCutRow, offset_);
    } else if (cells.size() > headings.size() &&
               std::any_of(cells.begin() + std::ssize(headings), cells.end(), filled)) {
      reject();
    } else {
      return true;
    }
  }
  if (has_cut_timestamps()) warnings_.report(kCutTimes);
  if (!source_->damage().empty()) {
    warnings_.report(
        {"file.damaged", fmt::format("The file is damaged: {}. Its complete rows were read.", source_->damage())});
  }
  return false;
}

std::string_view CsvRows::text(Column column) const {
  static constexpr std::array<std::string_view, 5> kMissing = {"N/A", "n/a", "#N/A", "NA", "NULL"};
  if (!column || *column >= record_.cells.size()) return {};
  const std::string_view cell = record_.cells[*column];
  const bool may_be_missing = cell.size() >= 2 && cell.size() <= 4 && !is_digit(cell.front());
  return may_be_missing && std::ranges::find(kMissing, cell) != kMissing.end() ? std::string_view() : cell;
}

std::string_view CsvRows::plain(Column column, bool is_whole) {
  const std::string_view cell = text(column);
  return plain_number(cell, is_whole ? decimal_mark_of_whole(cell, layout_) : layout_.decimal_mark, number_);
}

std::optional<int64_t> CsvRows::scaled(Column column, int scale) {
  if (const int64_t number = scale == 0 ? plain_digits(column) : -1; number >= 0) return number;
  return parse_scaled(plain(column, scale == 0), scale);
}

std::optional<double> CsvRows::number(Column column) { return parse_double(plain(column, false)); }

std::optional<int64_t> CsvRows::timestamp(Column column, int scale) {
  const std::string_view number = plain(column, scale == 0);
  const std::optional<int64_t> time = parse_scaled(number, scale);
  if (time && !has_exact_timestamp_) note_digits(number);
  if (!column || !time || !lost_whole_digits(number)) return time;
  throw FileError(file_,
                  fmt::format("line {} has {} under '{}': a spreadsheet has rounded the times, so their order is "
                              "lost; use the file as the profiler wrote it",
                              line(), printable(text(column)), printable(header().headings()[*column])));
}

void CsvRows::note_digits(std::string_view timestamp) {
  constexpr size_t kKeptDigits = 15;
  if (timestamp.size() <= kKeptDigits || !std::ranges::all_of(timestamp.substr(0, kKeptDigits + 1), is_digit)) return;
  has_exact_timestamp_ = timestamp.find_first_not_of("0.", kKeptDigits) != timestamp.npos;
  last_kept_digits_.set(timestamp[kKeptDigits - 1] - '0');
}

// Times that are merely round end in zeros sooner.
bool CsvRows::has_cut_timestamps() const {
  constexpr size_t kFewestEndings = 5;
  return !has_exact_timestamp_ && last_kept_digits_.count() >= kFewestEndings;
}

void CsvRows::reject_cell(Column column) {
  const std::string cell = lower(text(column));
  if (!cell.empty() && cell != "-" && cell != "nan" && cell != "unknown") warnings_.report(kBadCell, offset_);
}

void CsvRows::reject() { warnings_.report(kBadRow, offset_); }

}  // namespace opscope
