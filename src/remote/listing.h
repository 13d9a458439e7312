#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "remote/ssh.h"

namespace opscope {

struct RemoteFile {
  std::string path;  // Below its run's folder.
  int64_t bytes = 0;
  std::string modified;  // In seconds, as the other machine prints them.
};

struct RemoteRun {
  std::string name;    // Its folder below the place, or "." for the place itself.
  std::string folder;  // The same on the other machine, in full.
  std::vector<RemoteFile> files;
  int64_t bytes = 0;
  int64_t modified = 0;
};

// The runs at a place, newest first, in one connection. Where no name tells of a run, all its files are one.
// Throws Error.
std::vector<RemoteRun> list_remote_runs(const RemotePlace& place);

// Shell that defines `describe FILE`, which prints the size and time of a file as the listing does.
std::string_view describe_function();

}  // namespace opscope
