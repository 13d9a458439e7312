#include "store/data_folder.h"

#include <fmt/core.h>
#include <pwd.h>
#include <unistd.h>

#include <cstdlib>
#include <vector>

#include "io/descriptor.h"

namespace opscope {

std::string data_folder() {
  // The XDG specification has a relative path ignored.
  const char* configured = std::getenv("XDG_DATA_HOME");
  if (configured != nullptr && *configured == '/') return fmt::format("{}/opscope", configured);
  const char* home = std::getenv("HOME");
  if (home == nullptr || *home == '\0') {
    const passwd* account = getpwuid(getuid());
    home = account != nullptr ? account->pw_dir : "";
  }
  return fmt::format("{}/.local/share/opscope", home);
}

std::string random_hex(size_t bytes) {
  std::vector<unsigned char> secret(bytes);
  if (getentropy(secret.data(), secret.size()) != 0) throw_system_error("the system", "cannot give random bytes");
  std::string text;
  for (const unsigned char byte : secret) text += fmt::format("{:02x}", byte);
  return text;
}

}  // namespace opscope
