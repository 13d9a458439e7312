#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/team.h"
#include "load/assignment.h"
#include "load/discovery.h"

namespace opscope {

// Lets the processes of a team agree on one list of sources, whether they see the same files or each its own.
class SharedSources {
 public:
  // Replaces `sources` with that list. Those that fall to other processes have no files. Throws Error, with
  // `failure`, if no process found any.
  SharedSources(Team& team, std::vector<Source>& sources, WarningLog& warnings, const std::string& failure);

  size_t process_of(size_t source) const { return processes_[source]; }

  // Tells every process what the others learnt of their sources.
  void share(Assignments& assignments, std::vector<std::optional<std::string>>& failures) const;

 private:
  Team& team_;
  std::vector<size_t> processes_;
};

}  // namespace opscope
