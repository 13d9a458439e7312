#pragma once

#include <string>
#include <vector>

namespace opscope {

// The processes that share the reading of one run. All take the same steps, until the others hand in to the first.
class Team {
 public:
  // Ends the work of a process that has handed in. It is no failure, so it is no std::exception.
  struct HandedIn {};

  virtual ~Team() = default;

  virtual size_t index() const = 0;
  // What each process gave, by index. Throws Error, with its message, if a process has failed instead.
  virtual std::vector<std::string> exchange(const std::string& given) = 0;
  // Ends the common steps. The first process returns, to fetch the others' parcels; the others throw HandedIn.
  virtual void hand_in(const std::vector<std::string>& parcels) = 0;
  // The next parcel of another process.
  virtual std::string fetch(size_t process) = 0;
};

}  // namespace opscope
