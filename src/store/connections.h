#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json_writer.h"
#include "io/json.h"

namespace opscope {

// A remote place that the user has given a name.
struct SavedConnection {
  std::string name;
  std::string place;  // "[user@]host:path"
  std::optional<int64_t> port;
  std::string identity_file;
};

// From connections.json in the data folder. Throws FileError if that is damaged or of a newer version, and leaves it
// so.
std::vector<SavedConnection> saved_connections();

// Replaces the one of that name.
void save_connection(const SavedConnection& connection);
void forget_connection(const std::string& name);

void write_connections(JsonWriter& out, const std::vector<SavedConnection>& connections);
SavedConnection connection_from(const Json& json);

}  // namespace opscope
