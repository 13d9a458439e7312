#pragma once

#include <string>

namespace opscope {

// Where opscope keeps things for the user: $XDG_DATA_HOME/opscope, by default ~/.local/share/opscope. It may not exist.
std::string data_folder();

// That many bytes from the system's source of secrets, in hexadecimal.
std::string random_hex(size_t bytes);

}  // namespace opscope
