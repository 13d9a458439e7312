#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace opscope::chrome {

// The slow path: text that starts at a record of the event array, taken one record at a time.
struct RepairedRecords {
  struct Fault {
    size_t offset = 0;
    unsigned repairs = 0;  // Bits of JsonRepair; none for a record that was lost.
  };

  std::string array;            // The readable records as one valid JSON array.
  std::vector<size_t> offsets;  // Where each of them starts in the text.
  std::vector<Fault> faults;
  size_t used = 0;      // The rest of the text needs more after it, or follows the array.
  bool closed = false;  // The array's closing bracket was met.
};

// A record comes out the same wherever the text ends: one that more text could change is left unused.
RepairedRecords repair_records(std::string_view text, bool text_is_whole);

}  // namespace opscope::chrome
