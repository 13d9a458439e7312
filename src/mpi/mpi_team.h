#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/team.h"

namespace opscope {

// The processes that mpirun or srun started. Only the thread that made it may use it.
class MpiTeam : public Team {
 public:
  MpiTeam();
  MpiTeam(const MpiTeam&) = delete;
  MpiTeam& operator=(const MpiTeam&) = delete;
  ~MpiTeam() override;

  size_t index() const override { return index_; }
  std::vector<std::string> exchange(const std::string& given) override;
  void hand_in(const std::vector<std::string>& parcels) override;
  std::string fetch(size_t process) override;

  // Releases whoever still waits for this process, telling them of its `failure`, which may be empty.
  void leave(const std::string& failure);

 private:
  std::vector<std::string> gather_all(const std::string& given) const;

  int index_ = 0;
  int size_ = 1;
  bool has_parted_ = false;         // The common steps are over.
  std::vector<int64_t> unfetched_;  // By process.
};

}  // namespace opscope
