#pragma once

#include <optional>
#include <string>

#include "remote/ssh.h"
#include "store/connections.h"

namespace opscope {

// Throws Error for a place or port that cannot be.
RemotePlace place_of(const SavedConnection& connection);

// Nothing where no connection has that name.
std::optional<RemotePlace> saved_place(const std::string& name);

}  // namespace opscope
