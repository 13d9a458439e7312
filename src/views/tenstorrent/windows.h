#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "model/operator_calls.h"
#include "model/profile.h"

namespace opscope {

// The dispatches between one signpost and the next. Window 0 is what comes before the first.
struct SignpostWindow {
  const OperatorCall* opened_by = nullptr;
  const OperatorCall* closed_by = nullptr;
  std::vector<const OperatorCall*> dispatches;
};
std::vector<SignpostWindow> signpost_windows(const std::vector<const OperatorCall*>& ordered);

// What lies after the first signpost named `start` and before the first named `end`, or the second if they are equal.
// An empty name leaves that side open. Nothing if neither is found.
std::optional<std::vector<const OperatorCall*>> between_signposts(const Profile& profile,
                                                                  const std::vector<const OperatorCall*>& ordered,
                                                                  std::string_view start, std::string_view end);

// "100-200", "100-" or "-200", with both ends. Throws Error.
std::pair<int64_t, int64_t> parse_id_range(std::string_view text);

}  // namespace opscope
