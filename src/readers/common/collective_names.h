#pragma once

#include <string_view>

namespace opscope {

// Whether a kernel is one of a collectives library, whichever framework launched it.
bool is_communication_kernel(std::string_view name);

// The Collective::operation that the name of a kernel, an operator or a range speaks of; empty if it names none.
std::string_view collective_operation_in(std::string_view name);

}  // namespace opscope
