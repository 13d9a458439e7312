#pragma once

#include <string>
#include <vector>

#include "io/input_file.h"
#include "readers/graph/onnx_proto.h"

// Both throw Malformed, with a cause that can stand alone.

namespace opscope::onnx {

// The numbers in a tensor of `model`, wherever they are stored.
std::vector<double> values_of(const StoredTensor& tensor, const InputFile& model);

// A file that the model names. It must lie in the model's folder or below it.
InputFile file_beside(const InputFile& model, std::string_view name);

}  // namespace opscope::onnx
