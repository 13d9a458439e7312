#pragma once

#include "readers/gpu/id_table.h"
#include "readers/gpu/recording.h"

namespace opscope::nsight {

// A profile for each process of an export. `file` names it in messages.
std::vector<Profile> read_export(const SqliteFile& database, const std::string& file);

// An export while it is read.
struct Export {
  const SqliteFile& database;
  gpu::Recordings& processes;
  gpu::TextTable strings{database.rows("StringIds", {"id", "value"})};

  // A global id has the thread in its lowest 24 bits, then the process, then the machine.
  static int64_t thread_in(int64_t global_id) { return global_id & 0xFFFFFF; }
  static int64_t process_in(int64_t global_id) { return global_id >> 24 & 0xFFFFFF; }
  gpu::Recording& process(int64_t global_id) { return processes.of(process_in(global_id), global_id >> 48); }
  gpu::Recording* known_process(int64_t global_id) const {
    return processes.find(process_in(global_id), global_id >> 48);
  }
};

// Reads the NVTX ranges, marks and thread names. Device work and runtime calls come first.
void read_nvtx(Export& from);

}  // namespace opscope::nsight
