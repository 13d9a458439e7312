#include "readers/rocprof/record_layout.h"

#include <cstring>

#include <array>
#include <utility>
#include "base/digits.h"
#include "base/text.h"
#include "io/json_scan.h"

namespace opscope::rocprof {
namespace {

auto members_of(JsonRecord& record) {
  Activity& one = record.activity;
  gpu::LaunchShape& shape = one.shape;
  return std::array{&record.kind,     &record.operation, &record.id,       &one.time.start,     &one.time.end,
                    &one.thread,      &one.agent,        &one.destination, &one.stream,         &one.queue,
                    &one.correlation, &one.dispatch,     &one.bytes,       &shape.shared_bytes, &shape.registers,
                    &shape.grid[0],   &shape.grid[1],    &shape.grid[2],   &shape.block[0],     &shape.block[1],
                    &shape.block[2]};
}

// By words: the texts are too short to pay for a call of memcmp.
inline bool take_text(std::string_view& rest, std::string_view text) {
  constexpr size_t kWord = 8;
  if (rest.size() < text.size()) return false;
  bool is_same = true;
  for (size_t at = 0; at < text.size() && text.size() < kWord; ++at) is_same &= rest[at] == text[at];
  for (size_t at = 0; at < text.size() && text.size() >= kWord; at += kWord) {
    const size_t from = std::min(at, text.size() - kWord);
    is_same &= std::memcmp(rest.data() + from, text.data() + from, kWord) == 0;
  }
  if (is_same) rest.remove_prefix(text.size());
  return is_same;
}

// kUnknown for one that is too large.
inline bool take_number(std::string_view& rest, int64_t& number) {
  uint64_t value = 0;
  const size_t digits = read_digits(rest, value);
  number = digits <= kSafeDigits && value <= INT64_MAX ? static_cast<int64_t>(value) : kUnknown;
  rest.remove_prefix(digits);
  return digits > 0;
}

}  // namespace

// Each number is replaced by its own place, and the parser then shows which member it goes to.
void RecordLayout::learn(std::string_view array, const Parse& parse) {
  constexpr int64_t kFirstPlace = 100'000'000'000'000'000;
  numbers_.clear();
  std::string compact;
  const JsonScan scan = scan_json(array.substr(1), compact);
  if (scan.status != ScanStatus::kComplete || contains(compact, "\\")) return;
  std::vector<Number> numbers;
  std::string probe = "[", text;
  bool is_in_string = false;
  for (std::string_view rest = array.substr(1, scan.size); !rest.empty();) {
    if (int64_t number = 0; !is_in_string && take_number(rest, number)) {
      if (rest.find_first_of(".eE") == 0) return;
      probe += text + std::to_string(kFirstPlace + std::ssize(numbers));
      numbers.push_back({std::exchange(text, {})});
      continue;
    }
    is_in_string ^= rest.front() == '"';
    text += rest.front();
    rest.remove_prefix(1);
  }
  JsonRecord record;
  if (!parse(probe + text + "]", record) || !record.text.empty() || !record.counters.empty()) return;
  const auto members = members_of(record);
  for (size_t member = 0; member < members.size(); ++member) {
    if (*members[member] == kUnknown) continue;
    if (*members[member] < kFirstPlace || *members[member] - kFirstPlace >= std::ssize(numbers)) return;
    numbers[*members[member] - kFirstPlace].member = member;
  }
  numbers_ = std::move(numbers);
  last_text_ = text;
}

bool RecordLayout::read(std::string_view array, std::vector<JsonRecord>& records) const {
  if (numbers_.empty()) return false;
  array.remove_prefix(1);
  do {
    const auto members = members_of(records.emplace_back());
    for (const Number& one : numbers_) {
      int64_t unused = 0;
      if (!take_text(array, one.text_before) || !take_number(array, one.member ? *members[*one.member] : unused))
        return false;
    }
    if (!take_text(array, last_text_)) return false;
  } while (take_text(array, ","));
  return array == "]";
}

}  // namespace opscope::rocprof
