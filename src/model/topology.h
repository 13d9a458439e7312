#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace opscope {

struct Chip {
  int64_t id = 0;
  std::string architecture;
  std::vector<int64_t> place;  // x, y, rack and shelf, or as many of them as are known.
  std::string board;
  std::string unique_id;                 // By which other hosts know it.
  std::optional<int64_t> pcie_index;     // Set for the chips that the host reaches directly.
  std::optional<int64_t> disabled_mask;  // Its rows or columns of cores that are switched off.
};

// An Ethernet cable.
struct ChipLink {
  int64_t chip = 0;
  std::optional<int64_t> channel;
  std::optional<int64_t> other_chip;  // Null where it leads to another host.
  std::string other_unique_id;
  std::optional<int64_t> other_channel;
};

// The chips of one host, and how they are wired.
struct Topology {
  std::vector<Chip> chips;  // By id.
  std::vector<ChipLink> links;
};

}  // namespace opscope
