#pragma once

#include <memory>
#include <string>

namespace opscope {

// An open file.
class Descriptor {
 public:
  // Both throw FileError.
  static std::shared_ptr<Descriptor> open(const std::string& path);
  // A file in the temporary folder that has no name, so that nothing is left behind however the program ends.
  static std::shared_ptr<Descriptor> temporary();

  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor();

  int number() const { return number_; }

 private:
  int number_;
};

// The error for a failed system call: "<file>: <action>: <what errno says>".
[[noreturn]] void throw_system_error(const std::string& file, std::string_view action);

}  // namespace opscope
