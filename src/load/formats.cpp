#include "load/formats.h"

#include "readers/paddle/paddle.h"
#include "readers/pytorch/pytorch.h"

namespace opscope {

std::span<const Format* const> all_formats() {
  static const std::vector<const Format*> kFormats = {
      &kPaddleJsonFormat, &kPaddleProtobufFormat,
      &kPyTorchFormat,  // After every other dialect: it takes any Chrome trace.
  };
  return kFormats;
}

}  // namespace opscope
