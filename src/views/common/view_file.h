#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "views/common/view.h"

namespace opscope {

// What a ViewFile is made from.
struct ViewFileInput {
  const Request& request;                                   // With the runs, the selection and the options of the view.
  std::function<Report()> report;                           // The view's, without private details.
  std::function<void(Value&)> redact;                       // Takes them out of anything else.
  std::map<std::string, std::string, std::less<>> options;  // The file's own, checked and with their fallbacks.
};

// A file of a layout of its own that the command line makes of a view, and that the workbench therefore offers too.
struct ViewFile {
  std::string_view view;
  std::string_view name;  // With its extension.
  std::string_view label;
  std::string (*make)(const ViewFileInput&) = nullptr;  // Returns its bytes, or throws Error.
  std::vector<Option> options;                          // What to ask before it is made.
};

}  // namespace opscope
