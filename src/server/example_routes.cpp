#include <filesystem>

#include "server/routes.h"

namespace opscope {

// The examples are installed in share/ beside bin/, and a build links to them from beside the program.
HttpResponse get_examples(const Call& /*call*/) {
  namespace fs = std::filesystem;
  constexpr auto kExamples = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"gpu-training/before", "Four GPU ranks with two faults (synthetic)"},
      {"serving", "An inference server (synthetic)"},
      {"out-of-memory", "A job that ran out of memory (synthetic)"},
      {"hang", "A job that hung (synthetic)"},
      {"nsight", "Nsight Systems and Compute (synthetic)"},
      {"rocprof", "rocprofv3 (synthetic)"},
      {"xplane", "An XPlane profile (synthetic)"},
      {"onnx-runtime", "ONNX Runtime with a fallback (synthetic)"},
      {"pytorch-cpu", "PyTorch on a CPU"},
      {"ascend", "Four Ascend ranks with a straggler (synthetic)"},
      {"paddle", "Paddle on a GPU (synthetic)"},
      {"tenstorrent", "Tenstorrent memory and performance (synthetic)"},
      {"qualcomm", "A Qualcomm graph and its profile (synthetic)"},
      {"precision/fp16", "An overflow in half precision (synthetic)"},
  });
  std::error_code counts_as_absent;
  const fs::path beside = fs::read_symlink("/proc/self/exe", counts_as_absent).parent_path();
  const fs::path folder = fs::exists(beside / "examples", counts_as_absent)
                              ? beside / "examples"
                              : beside.parent_path() / "share/opscope/examples";
  return json_reply([&](JsonWriter& out) {
    out.key("examples").begin_array();
    for (const auto& [name, title] : kExamples) {
      const fs::path path = fs::canonical(folder / name, counts_as_absent);
      if (!path.empty()) out.begin_object().key("title").text(title).key("path").text(path.string()).end_object();
    }
    out.end_array();
  });
}

}  // namespace opscope
