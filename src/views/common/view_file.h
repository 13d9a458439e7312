#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "views/common/view.h"

namespace opscope {

// What a ViewFile is made from.
struct ViewFileInput {
  const Request& request;              // With the runs, the selection and the options of the view.
  std::function<Report()> report;      // The view's, without private details.
  std::function<void(Value&)> redact;  // Takes them out of anything else.
};

// A file of a layout of its own that the command line makes of a view, and that the workbench therefore offers too.
struct ViewFile {
  std::string_view view;
  std::string_view name;  // With its extension.
  std::string_view label;
  std::string (*make)(const ViewFileInput&) = nullptr;  // Returns its bytes, or throws Error.
};

}  // namespace opscope
