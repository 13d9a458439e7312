#include "readers/paddle/paddle.h"

#include "readers/paddle/json_reader.h"
#include "readers/paddle/protobuf_reader.h"

namespace opscope {
namespace {

template <void (*kRead)(const InputFile&, const ReadOptions&, Profile&)>
std::vector<Profile> read_paddle(const std::vector<InputFile>& files, const ReadOptions& options) {
  std::vector<Profile> profiles(1);
  Profile& profile = profiles.front();
  profile.format = "paddle";
  profile.framework = "PaddlePaddle";
  profile.file = files.front().name();
  profile.warnings.set_file(profile.file);
  profile.recording_hints = {
      {Facet::kOperators, "add ProfilerTarget.CPU to the targets of paddle.profiler.Profiler"},
      {Facet::kDeviceWork, "add ProfilerTarget.GPU to the targets of paddle.profiler.Profiler"},
      {Facet::kShapes, "pass record_shapes=True to paddle.profiler.Profiler (Paddle 2.4 or later)"},
      {Facet::kModules, "profile a paddle.nn.Layer in dynamic-graph mode"},
      {Facet::kTensorStats, "set FLAGS_check_nan_inf=1 and FLAGS_check_nan_inf_level=3, and open the log"},
      {Facet::kMemory, "pass profile_memory=True to paddle.profiler.Profiler (Paddle 2.4 or later)"},
      {Facet::kCollectives, "profile a job that uses paddle.distributed"},
  };
  kRead(files.front(), options, profile);
  return profiles;
}

}  // namespace

const Format kPaddleJsonFormat{.name = "paddle-json",
                               .sniff = paddle::is_json_trace,
                               .read = read_paddle<paddle::read_json_trace>,
                               .identify = paddle::identify_json_trace};

const Format kPaddleProtobufFormat{.name = "paddle-protobuf",
                                   .sniff = paddle::is_protobuf_trace,
                                   .read = read_paddle<paddle::read_protobuf_trace>,
                                   .identify = paddle::identify_protobuf_trace};

}  // namespace opscope
