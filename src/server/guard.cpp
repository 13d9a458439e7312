#include "server/guard.h"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace opscope {
namespace {

// "[::1]:80" gives "::1", and "Example.org:80" gives "example.org".
std::string host_name_in(std::string_view authority) {
  if (authority.starts_with('[')) return lower(authority.substr(1, authority.find(']') - 1));
  return lower(authority.substr(0, authority.find(':')));
}

bool is_ip_address(const std::string& host) {
  in6_addr address{};
  return inet_pton(AF_INET, host.c_str(), &address) == 1 || inet_pton(AF_INET6, host.c_str(), &address) == 1;
}

bool is_allowed_by_name(const Access& access, const std::string& host) {
  return std::ranges::any_of(access.allowed_hosts, [&](const std::string& name) { return host_name_in(name) == host; });
}

bool is_own_host(const Access& access, const std::string& host) {
  if (is_loopback(host) || host == lower(access.bound_host) || is_allowed_by_name(access, host)) return true;
  return !is_loopback(access.bound_host) && (is_ip_address(host) || host == lower(machine_name()));
}

// Takes as long wherever the first difference is.
bool same_secret(std::string_view given, std::string_view secret) {
  unsigned difference = given.size() == secret.size() ? 0 : 1;
  for (size_t at = 0; at < std::min(given.size(), secret.size()); ++at) difference |= given[at] ^ secret[at];
  return difference == 0 && !secret.empty();
}

}  // namespace

bool is_loopback(std::string_view host) {
  return host == "localhost" || host == "::1" || (host.starts_with("127.") && is_ip_address(std::string(host)));
}

std::string machine_name() {
  std::array<char, 256> name{};
  return gethostname(name.data(), name.size() - 1) == 0 ? name.data() : "localhost";
}

void check_host_and_origin(const Access& access, const HttpRequest& request) {
  const auto refuse = [](const std::string& what, const std::string& name) {
    throw HttpError(403, fmt::format("{}. If that is your proxy, start opscope with --allow-host {}", what, name));
  };
  const std::string host = host_name_in(request.host);
  if (!is_own_host(access, host)) refuse(fmt::format("This server does not answer to the name '{}'", host), host);
  if (!request.origin) return;
  const size_t scheme_end = request.origin->find("://");
  if (scheme_end == std::string::npos) throw HttpError(403, "Requests from pages without an origin are refused");
  const std::string authority = lower(request.origin->substr(scheme_end + 3)), name = host_name_in(authority);
  if (authority != lower(request.host) && !is_allowed_by_name(access, name)) {
    refuse(fmt::format("Requests from pages of {} are refused", *request.origin), name);
  }
}

bool has_token(const Access& access, const HttpRequest& request) {
  const auto parameter = request.parameters.find("token");
  return same_secret(request.token, access.token) ||
         (parameter != request.parameters.end() && same_secret(parameter->second, access.token));
}

}  // namespace opscope
