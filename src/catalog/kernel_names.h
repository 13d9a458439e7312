#pragma once

#include <string>
#include <string_view>

namespace opscope {

// What is the same in a kernel's name however a profiler demangled it: the function and its template arguments, without
// namespaces, casts or parameters. "void at::add_kernel<(int)4, float>(int, T1)" is "add_kernel 4 float".
std::string comparable_kernel_name(std::string_view name);

}  // namespace opscope
