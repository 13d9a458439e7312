#include "load/formats.h"

#include "readers/pytorch/pytorch.h"

namespace opscope {

std::span<const Format* const> all_formats() {
  static const std::vector<const Format*> kFormats = {
      &kPyTorchFormat,  // After every other dialect: it takes any Chrome trace.
  };
  return kFormats;
}

}  // namespace opscope
