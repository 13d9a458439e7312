#pragma once

#include <cstdint>
#include <string_view>
#include <tuple>

// Each kind of row in the model describes its columns once, beside its struct. SQL with its reference page, exported
// traces and the conversion of cycles all follow from that. Exports hold the columns in this order, so a new one goes
// last.

namespace opscope {

enum class Measure : uint8_t {
  kByType,  // Text, a flag, a count or a real number.
  kId,
  kPercent,
  kBytes,
  kAddress,
  kCycles,    // Whatever the clock.
  kDuration,  // This and the next are nanoseconds, or cycles while Profile::counts_cycles.
  kInstant,   // On the profile's clock. It may be an Interval.
  kSpan,
};

template <auto kMember, Measure kOwnMeasure = Measure::kByType>
struct ColumnOf {
  static constexpr Measure kMeasure = kOwnMeasure;
  static auto& cell(auto& row) { return row.*kMember; }

  std::string_view name;     // In SQL. Empty for one that only opscope reads.
  std::string_view meaning;  // Empty where the name says it all.
  bool is_exported = true;   // Otherwise it is worked out again, or an export holds it elsewhere.
};

template <typename Row>
inline constexpr auto kColumns = std::tuple();

template <typename Row>
inline constexpr size_t kColumnCount = std::tuple_size_v<decltype(kColumns<Row>)>;

template <typename Row>
concept Described = (kColumnCount<Row> > 0);

template <Described Row, typename Take>
void for_each_column(Take take) {
  std::apply([&](const auto&... columns) { (take(columns), ...); }, kColumns<Row>);
}

}  // namespace opscope
