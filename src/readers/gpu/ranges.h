#pragma once

#include <optional>
#include <string_view>

#include "base/string_pool.h"
#include "readers/gpu/id_table.h"
#include "readers/pytorch/categories.h"

// The ranges that a program marks for a vendor's profiler, through NVTX, ROCTx or TraceMe. PyTorch marks its operators
// so.

namespace opscope::gpu {

// "aten::add, seq = 7, op_id = 12, sizes = [[2, 3], []]" in its parts.
struct RangeText {
  std::string_view name;
  std::string_view shapes;
  std::optional<int64_t> sequence;
  bool is_from_pytorch = false;  // It has any of those suffixes.
};
RangeText split_range_text(std::string_view text);

struct RangeMeaning {
  pytorch::Meaning meaning;  // Its `is_pytorch` says that only PyTorch gives such a name.
  bool is_backward = false;
};
RangeMeaning meaning_of_range(const RangeText& text);

// The texts of a file's ranges by id. PyTorch's differ only in their numbers, so what they share is kept once.
class RangeTable {
 public:
  void add(int64_t id, std::string_view text);
  // Without a name where there is none.
  RangeText operator[](int64_t id);

 private:
  struct Row {
    int64_t sequence = kUnknown;
    StringId name{};
    uint32_t shapes : 31 = 0;
    uint32_t is_from_pytorch : 1 = 0;
  };

  StringPool texts_;
  IdTable<Row> rows_;
};

}  // namespace opscope::gpu
