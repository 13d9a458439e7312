#include "io/descriptor.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "base/error.h"

namespace opscope {

void throw_system_error(const std::string& file, std::string_view action) {
  throw FileError(file, fmt::format("{}: {}", action, std::strerror(errno)));
}

std::shared_ptr<Descriptor> Descriptor::open(const std::string& path) {
  const int number = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (number < 0) throw_system_error(path, "cannot open");
  return std::make_shared<Descriptor>(number);
}

std::shared_ptr<Descriptor> Descriptor::temporary() {
  const char* configured = std::getenv("TMPDIR");
  const std::string folder = configured != nullptr && *configured != 0 ? configured : "/tmp";
  std::string path = folder + "/opscope-XXXXXX";
  const int number = mkostemp(path.data(), O_CLOEXEC);
  if (number < 0) throw_system_error(folder, "cannot make a temporary file (TMPDIR names another folder)");
  ::unlink(path.c_str());
  return std::make_shared<Descriptor>(number);
}

Descriptor::~Descriptor() { ::close(number_); }

}  // namespace opscope
