#include "remote/saved_places.h"

#include "base/error.h"

namespace opscope {

RemotePlace place_of(const SavedConnection& connection) {
  if (connection.port && (*connection.port < 1 || *connection.port > UINT16_MAX))
    throw Error("a port is a number from 1 to 65535");
  RemotePlace place = parse_remote_place(connection.place);
  place.port = connection.port;
  place.identity_file = connection.identity_file;
  return place;
}

std::optional<RemotePlace> saved_place(const std::string& name) {
  for (const SavedConnection& connection : saved_connections()) {
    if (connection.name == name) return place_of(connection);
  }
  return std::nullopt;
}

}  // namespace opscope
