#pragma once

#include <stdexcept>
#include <string>

namespace opscope {

// A failure that the user can mend: wrong usage or a file that cannot be used. The message is shown as it is.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class FileError : public Error {
 public:
  FileError(const std::string& file, const std::string& cause)
      : Error(file + ": " + cause), cause_at_(file.size() + 2) {}

  const char* cause() const { return what() + cause_at_; }

 private:
  size_t cause_at_;
};

}  // namespace opscope
