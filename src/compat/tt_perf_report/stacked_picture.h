#pragma once

#include <string>

#include "base/error.h"
#include "report/table.h"

namespace opscope {

class PictureFailure : public Error {
 public:
  using Error::Error;
};

// The table `stacked` as a PNG, with its rows stacked into one bar, or one for each device. Graphviz draws it.
// Throws PictureFailure.
std::string stacked_picture(const Table& stacked, bool colours_each_row);

}  // namespace opscope
