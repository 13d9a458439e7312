#pragma once

#include "readers/ascend/capture.h"

namespace opscope::ascend {

// What the kernel table or the database says of a kernel, as written. Missing text is empty.
struct KernelFacts {
  std::string_view type, core, state, blocks, mix_blocks, hf32;
  std::string_view input_shapes, input_types, input_formats, output_shapes, output_types, output_formats;
  std::optional<bool> on_cube;  // By its counters or its task type. Otherwise the core decides.
};
DetailsId kernel_details(const KernelFacts& facts, Capture& capture);

// Whether a counter that is above zero shows that the cube did arithmetic.
bool is_cube_metric(std::string_view name);

// A framework operator's "32,3;\r\n;\r\n64" as "[[32,3],[],[64]]", and its "float;\r\nScalar" as "float,Scalar".
std::string operator_shapes(std::string_view shapes, std::string_view types);
std::string operator_types(std::string_view types);
std::string operator_stack(std::string_view stack);

// Of "FP32", "BFP16" or "DT_BF16".
std::optional<int64_t> type_bytes(std::string_view type);

}  // namespace opscope::ascend
