#pragma once

#include <optional>
#include <string_view>

#include "model/tensor_stats.h"

namespace opscope::precision {

// One record of a log. Its text belongs to the line.
struct Record {
  std::string_view op;
  std::string_view tensor;
  std::string_view dtype;
  std::string_view device;
  TensorStat figures;       // All but the names, the stage and the line.
  bool is_abort = false;    // The message of a run that died. It may repeat the record before it.
  bool is_damaged = false;  // Cut off or garbled. Without an `op`, nothing is known.
};

// Whether `text` holds a record in any of its forms.
bool has_record(std::string_view text);

// Takes the first record off `line`, which may hold other output too. `may_be_cut` is for a line without its end.
std::optional<Record> take_record(std::string_view& line, bool may_be_cut);

}  // namespace opscope::precision
