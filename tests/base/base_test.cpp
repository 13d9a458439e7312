#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <bitset>

#include "base/adaptive_sort.h"
#include "base/intervals.h"
#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"
#include "base/utf8.h"

namespace opscope {
namespace {

TEST(Numbers, MicrosecondsBecomeExactNanoseconds) {
  EXPECT_EQ(parse_micros("1750000000000000.001"), 1'750'000'000'000'000'001);
  EXPECT_EQ(parse_micros("1.750000000000000001e15"), 1'750'000'000'000'000'001);
  EXPECT_EQ(parse_micros("2e1"), 20'000);
  EXPECT_EQ(parse_micros("15E-1"), 1'500);
  EXPECT_EQ(parse_micros("-2.5"), -2'500);
  EXPECT_EQ(parse_micros("0.0005"), 1);
  EXPECT_EQ(parse_micros("0.00049999"), 0);
  EXPECT_EQ(parse_micros("0.9995"), 1'000);
  EXPECT_EQ(parse_micros("1e-999999999"), 0);
  EXPECT_EQ(parse_micros("9223372036854775.807"), INT64_MAX);
}

TEST(Numbers, RefusesWhatIsNoNumberOrDoesNotFit) {
  for (const char* text :
       {"", "-", ".", "1e", "1x", "1.2.3", "nan", "9223372036854775.808", "18446744073709552", "1e99"}) {
    EXPECT_EQ(parse_micros(text), std::nullopt) << text;
  }
}

RC_GTEST_PROP(Numbers, IntegersOfEveryLengthReadBack, (int64_t any)) {
  const int64_t value = any >> *rc::gen::resize(100, rc::gen::inRange(0, 64));
  RC_ASSERT(parse_integer(std::to_string(value)) == value);
  RC_ASSERT(!parse_integer(std::to_string(value) + "x0000000"));
}

TEST(Numbers, IntegersEndAtSixtyFourBits) {
  EXPECT_EQ(parse_integer("9223372036854775807"), INT64_MAX);
  EXPECT_EQ(parse_integer("9223372036854775808"), std::nullopt);
  EXPECT_EQ(parse_integer("18446744073709551617"), std::nullopt);
}

using Bits = std::bitset<64>;

Bits bits_of(const std::vector<Interval>& intervals) {
  Bits bits;
  for (const Interval interval : intervals) {
    for (Nanos time = interval.start; time < interval.end; ++time) bits.set(time);
  }
  return bits;
}

std::vector<Interval> any_intervals() {
  std::vector<Interval> intervals(*rc::gen::inRange(0, 8));
  for (Interval& interval : intervals) {
    interval.start = *rc::gen::resize(100, rc::gen::inRange(0, 48));
    interval.end = interval.start + *rc::gen::resize(100, rc::gen::inRange(0, 16));
  }
  return intervals;
}

RC_GTEST_PROP(Intervals, BehaveAsSetsOfInstants, ()) {
  const std::vector<Interval> left = any_intervals(), right = any_intervals();
  const IntervalSet a(left), b(right);
  RC_ASSERT(static_cast<size_t>(a.length()) == bits_of(left).count());
  RC_ASSERT(bits_of(a.united(b).intervals()) == (bits_of(left) | bits_of(right)));
  RC_ASSERT(bits_of(a.intersected(b).intervals()) == (bits_of(left) & bits_of(right)));
  RC_ASSERT(bits_of(a.without(b).intervals()) == (bits_of(left) & ~bits_of(right)));
  RC_ASSERT(bits_of(a.clipped({10, 30}).intervals()) == (bits_of(left) & bits_of({{10, 30}})));
}

RC_GTEST_PROP(AdaptiveSort, EqualsStableSort, (std::vector<int> values)) {
  const auto less = [](int a, int b) { return a % 7 < b % 7; };
  std::vector<int> expected = values;
  std::stable_sort(expected.begin(), expected.end(), less);
  adaptive_sort(values.begin(), values.end(), less);
  RC_ASSERT(values == expected);
}

TEST(Text, NaturalOrderComparesNumbersByValue) {
  std::vector<std::string> names = {"w10", "w2", "x", "w02", "w", "w2a"};
  std::ranges::sort(names, natural_less);
  EXPECT_EQ(join(names, " "), "w w02 w2 w2a w10 x");
}

TEST(Text, PrintableLeavesNothingThatSteersATerminal) {
  EXPECT_EQ(printable("a\x1b[31m\n\xff\xc2\x9bé"), "a\\x1b[31m\\n\uFFFD\\x9bé");
  EXPECT_EQ(valid_utf8("\xc0\xaf\xed\xa0\x80"), "\uFFFD\uFFFD\uFFFD\uFFFD\uFFFD");
}

TEST(Units, KeepThreeDigitsAndStepUpWhenRoundingDoes) {
  EXPECT_EQ(human_duration(999), "999 ns");
  EXPECT_EQ(human_duration(1'250), "1.25 µs");
  EXPECT_EQ(human_duration(999'600), "1.00 ms");
  EXPECT_EQ(human_duration(-12.34e9), "-12.3 s");
  EXPECT_EQ(human_bytes(1536), "1.50 KiB");
  EXPECT_EQ(grouped_digits(-123'456), "-123,456");
}

}  // namespace
}  // namespace opscope
