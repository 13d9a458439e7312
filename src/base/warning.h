#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace opscope {

// A kind of trouble with an input. The message says what was wrong and what that does to the figures.
struct Problem {
  std::string_view code;
  std::string_view message;
};

// How often one kind of trouble occurred in one file.
struct Warning {
  std::string code;
  std::string file;
  int64_t count = 1;
  std::string message;
  std::optional<int64_t> offset;  // Of the first occurrence, in bytes of the uncompressed text.
};

// Counts problems: one warning for each code and file, in order of first occurrence.
class WarningLog {
 public:
  // The file that later calls of report() are about.
  void set_file(std::string file) { file_ = std::move(file); }
  void report(const Problem& problem, std::optional<int64_t> offset = std::nullopt, int64_t count = 1);
  const std::vector<Warning>& all() const { return warnings_; }

 private:
  std::string file_;
  std::vector<Warning> warnings_;
};

}  // namespace opscope
