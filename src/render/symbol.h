#pragma once

#include <string>
#include <string_view>

namespace opscope {

// A C++ kernel name without its return type, namespaces and parameters. If that is still longer than `wanted`, the
// template arguments that say least go too. Other names come back as they are, so the result may be longer.
std::string short_symbol(std::string_view name, size_t wanted);

}  // namespace opscope
