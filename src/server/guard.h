#pragma once

#include <vector>

#include "server/http.h"

namespace opscope {

// Who may use the server.
struct Access {
  std::string token;
  std::string bound_host = "127.0.0.1";
  std::vector<std::string> allowed_hosts;  // Further names that browsers reach it under, such as a proxy's.
  std::string path_prefix;                 // As "/tools/opscope". Requests may come with or without it.
};

bool is_loopback(std::string_view host);
std::string machine_name();

// Throws HttpError if the request names a foreign host, as after DNS rebinding, or comes from another site's page.
// The port is not checked, since a tunnel changes it.
void check_host_and_origin(const Access& access, const HttpRequest& request);

bool has_token(const Access& access, const HttpRequest& request);

}  // namespace opscope
