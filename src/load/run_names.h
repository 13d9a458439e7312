#pragma once

#include <optional>
#include <string_view>

namespace opscope {

// Where a file's content cannot be looked at, as on another machine, its name must tell whether it belongs to a run.
// Gives the folder of that run, which is a start of `path` and may be empty; or nothing.
std::optional<std::string_view> run_folder_by_name(std::string_view path);

// Dumps of whole tensors, which nothing reads and which outweigh the rest of their run.
bool is_never_read(std::string_view path);

}  // namespace opscope
