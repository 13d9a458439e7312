#pragma once

#include <array>
#include <string_view>

#include "model/operator_calls.h"

namespace opscope::ttnn {

// A tensor of the table. `sizes` are its cells for W, Z, Y and X: "32", or "32[2]" with the logical size in brackets.
PlacedTensor dispatch_tensor(const std::array<std::string_view, 4>& sizes, std::string_view layout,
                             std::string_view dtype, std::string_view memory, StringPool& strings);

// Works out the rest of a setup from its name, attributes and tensors.
void complete_setup(OperatorSetup& setup, CallPlace kind, StringPool& strings);

}  // namespace opscope::ttnn
