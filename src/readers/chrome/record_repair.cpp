#include "readers/chrome/record_repair.h"

#include "base/text.h"
#include "io/json_scan.h"
#include "io/json_string_repair.h"

namespace opscope::chrome {
namespace {

// Whether the bracket at `at` is followed by the end of the file or by the rest of the object around the array.
bool ends_event_array(Lookahead& text, size_t at) {
  at = text.skip_space(at + 1);
  if (text[at] == '}') return text[text.skip_space(at + 1)] == Lookahead::kEnd;
  return text[at] == Lookahead::kEnd || (text[at] == ',' && text.after_key(text.skip_space(at + 1)) != 0);
}

// Where reading can go on after a lost record: at the next record or the end of the array. Otherwise npos.
size_t resume_point(Lookahead& text, size_t lost) {
  char previous = text.text()[lost];
  for (size_t at = lost + 1; text[at] != Lookahead::kEnd; ++at) {
    const auto c = static_cast<char>(text[at]);
    if (c == '{' && previous != ':' && previous != '[' && text.after_key(text.skip_space(at + 1)) != 0) return at;
    if (c == ']' && (previous == '}' || text[lost] != '{') && ends_event_array(text, at)) return at;
    if (!is_space(c)) previous = c;
  }
  return std::string_view::npos;
}

}  // namespace

RepairedRecords repair_records(std::string_view text, bool text_is_whole) {
  RepairedRecords result{.array = "["};
  size_t& at = result.used;
  while (true) {
    while (at < text.size() && (is_space(text[at]) || text[at] == ',')) ++at;
    if (at == text.size()) break;
    if (text[at] == ']') {
      ++at;
      result.closed = true;
      break;
    }
    const JsonScan scan = text[at] == '{' ? repair_json(text.substr(at), text_is_whole, result.array) : JsonScan();
    if (scan.status == ScanStatus::kComplete) {
      result.array += ',';
      result.offsets.push_back(at);
      if (scan.repairs != 0) result.faults.push_back({at, scan.repairs});
      at += scan.size;
      continue;
    }
    if (scan.status == ScanStatus::kIncomplete && !text_is_whole) break;
    Lookahead ahead(text);
    const size_t resume = resume_point(ahead, at);
    if (resume == text.npos || (ahead.passed_end() && !text_is_whole)) break;
    result.faults.push_back({at, 0});
    at = resume;
  }
  if (!result.offsets.empty()) result.array.pop_back();
  result.array += ']';
  return result;
}

}  // namespace opscope::chrome
