#pragma once

#include <map>

#include "io/input_file.h"
#include "model/profile.h"

namespace opscope::paddle {

// What a file says besides its events.
struct Header {
  std::string version;
  std::optional<int64_t> span;  // The recording window, counted from 0 in each process.
  std::vector<Device> devices;
  std::map<std::string, std::string> extra;  // CPU utilisations, and threads' names by their ids.
};

Identity identity_of(const InputFile& file, std::optional<int64_t> span);

// After the timeline is finished.
void apply_header(const Header& header, const InputFile& file, Profile& profile);

}  // namespace opscope::paddle
