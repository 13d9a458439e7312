#include "readers/common/repair_problems.h"

#include <fmt/core.h>

#include <array>

#include "io/json_scan.h"

namespace opscope {

void report_repairs(unsigned repairs, std::optional<int64_t> offset, WarningLog& warnings) {
  static constexpr std::array<std::pair<JsonRepair, Problem>, 7> kProblems = {{
      {kBareQuote, {"trace.unescaped_quote", "Quotes in text were not escaped. The text was kept as written."}},
      {kBareBackslash,
       {"trace.unescaped_backslash", "Backslashes in text were not escaped. The text was kept as written."}},
      {kControlCharacter,
       {"trace.control_character", "Text holds raw line breaks or control characters. It was kept as written."}},
      {kBadEncoding, {"trace.bad_encoding", "Text is not valid UTF-8. Each bad byte was replaced by U+FFFD."}},
      {kMissingValue, {"trace.missing_value", "Values that are missing, or are no JSON, were read as null."}},
      {kDecimalComma, {"trace.decimal_comma", "Numbers have a decimal comma, which was read as a point."}},
      {kBadPunctuation, {"trace.bad_punctuation", "Stray or missing punctuation was passed over."}},
  }};
  for (const auto& [repair, problem] : kProblems) {
    if ((repairs & repair) != 0) warnings.report(problem, offset);
  }
}

void report_damage(std::string_view damage, WarningLog& warnings) {
  if (damage.empty()) return;
  warnings.report({"file.damaged", fmt::format("The file is damaged: {}. What could be unpacked was read.", damage)});
}

}  // namespace opscope
