#pragma once

#include <string>
#include <vector>

#include "report/value.h"

namespace opscope::html {

// The least and greatest of some values. It is empty until one is added.
struct Extent {
  double low = 1;
  double high = 0;

  bool empty() const { return low > high; }
  void add(double value);
};

struct Tick {
  double place = 0;
  std::string label;
};

// Places values from 0 to 1, with ticks that are round in the unit that people read.
class Axis {
 public:
  enum class Scale : uint8_t {
    kRounded,      // It grows to whole ticks.
    kTight,        // It ends where the values do.
    kLogarithmic,  // The values are positive.
  };
  Axis(Extent values, Unit unit, Scale scale);

  double place(double value) const;
  const std::vector<Tick>& ticks() const { return ticks_; }

 private:
  void add_linear_ticks(Unit unit, bool grows);
  void add_logarithmic_ticks(Unit unit);

  Extent range_;
  bool logarithmic_;
  std::vector<Tick> ticks_;
};

// A figure that was summed or scaled as a double, shown as its column's cells are.
std::string figure_text(double value, Unit unit);

}  // namespace opscope::html
