// What libFuzzer calls. The seeds decide which parser it explores; scripts/fuzz runs it once for each.

#include <array>
#include <cstdlib>
#include <random>

#include "base/parallel.h"
#include "base/text.h"
#include "fuzz/bundle.h"
#include "fuzz/exercise.h"

// NOLINTBEGIN(readability-identifier-naming)
// Weak, since the program that replays the cases has no libFuzzer.
extern "C" [[gnu::weak]] size_t LLVMFuzzerMutate(char* data, size_t size, size_t most);
// NOLINTEND(readability-identifier-naming)

namespace opscope::test {
namespace {

// Changing single bytes seldom makes these.
void plant_number(std::string& text, std::minstd_rand& random) {
  static constexpr std::array<std::string_view, 17> kNumbers = {"0",
                                                                "-1",
                                                                "1",
                                                                "65536",
                                                                "2147483648",
                                                                "4294967295",
                                                                "2500000000000",
                                                                "4611686018427387",
                                                                "-4611686018427387",
                                                                "4611686018427387903",
                                                                "9223372036854775807",
                                                                "-9223372036854775808",
                                                                "18446744073709551615",
                                                                "1e308",
                                                                "1e-320",
                                                                "NaN",
                                                                "null"};
  const size_t digit = text.find_first_of("0123456789", random() % text.size());
  if (digit == text.npos) return;
  const size_t start = text.find_last_not_of("0123456789.-", digit) + 1;
  text.replace(start, text.find_first_not_of("0123456789.", digit) - start, kNumbers[random() % kNumbers.size()]);
}

// From one separator to the next of its kind: a line, a JSON record or a cell.
void repeat_or_drop_record(std::string& text, std::minstd_rand& random) {
  static constexpr std::array<std::string_view, 3> kSeparators = {"\n", "},", ","};
  const std::string_view separator = kSeparators[random() % kSeparators.size()];
  const size_t start = text.find(separator, random() % text.size());
  const size_t end = start == text.npos ? start : text.find(separator, start + 1);
  if (end == text.npos) return;
  const std::string record = text.substr(start, end - start);
  text.replace(start, record.size(), random() % 2 == 0 ? record + record : "");
}

void mutate(std::string& content, size_t most_bytes, std::minstd_rand& random) {
  const bool is_text = !content.empty() && !contains(content, {"\0", 1});
  const size_t choice = random() % 8;
  if (is_text && choice < 3) return plant_number(content, random);
  if (is_text && choice == 3) return repeat_or_drop_record(content, random);
  const size_t size = content.size();
  content.resize(std::max<size_t>(most_bytes, 1));
  content.resize(LLVMFuzzerMutate(content.data(), size, content.size()));
}

}  // namespace
}  // namespace opscope::test

// NOLINTBEGIN(readability-identifier-naming)

// Changes the content of one file, and leaves the names alone.
extern "C" size_t LLVMFuzzerCustomMutator(char* data, size_t size, size_t most, unsigned seed) {
  using namespace opscope::test;
  std::minstd_rand random(seed);
  std::vector<BundledFile> files = unbundle({data, size});
  if (files.empty()) files.push_back({"input", ""});
  std::string& content = files[random() % files.size()].content;
  mutate(content, content.size() + most - size, random);
  return bundle_of(files).copy(data, most);
}

// FUZZ_FOLDER is where to put each input. With FUZZ_VIEWS set, what is read also goes through every view.
extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  opscope::with_threads(1, [&] {
    opscope::test::exercise({data, size}, std::getenv("FUZZ_FOLDER"), std::getenv("FUZZ_VIEWS") != nullptr);
  });
  return 0;
}

// NOLINTEND(readability-identifier-naming)
