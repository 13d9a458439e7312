#include "remote/qnn_capture_plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "catalog/data_type.h"
#include "io/process.h"

namespace opscope {
namespace {

using MissingFiles = std::set<std::string>;

bool is_file(const std::string& path) {
  std::error_code absent;
  return std::filesystem::is_regular_file(path, absent);
}

std::vector<std::string> sdk_files_for_device(const QnnCaptureRequest& request, int64_t architecture) {
  std::vector<std::string> files;
  for (const std::string& name : std::vector<std::string>{"Htp", fmt::format("HtpV{}Stub", architecture), "HtpPrepare",
                                                          "System", "HtpNetRunExtensions"}) {
    files.push_back(fmt::format("{}/lib/aarch64-android/libQnn{}.so", request.sdk, name));
  }
  files.push_back(fmt::format("{0}/lib/hexagon-v{1}/unsigned/libQnnHtpV{1}Skel.so", request.sdk, architecture));
  files.push_back(request.sdk + "/bin/aarch64-android/qnn-net-run");
  return files;
}

void check_sdk(const PartitionPlan& plan, const QnnCaptureRequest& request, MissingFiles& missing) {
  if (request.sdk.empty()) return void(missing.insert("QNN_SDK_ROOT is not set; point it at the QAIRT SDK"));
  std::vector<std::string> files = plan.device_files;
  files.insert(files.end(),
               {host_program(request, "qnn-profile-viewer"), host_library(request, "HtpOptraceProfilingReader")});
  if (plan.is_dlc())
    files.insert(files.end(), {host_program(request, "qnn-context-binary-generator"), host_library(request, "Htp"),
                               host_library(request, "ModelDlc")});
  for (const std::string& file : files) {
    if (!is_file(file)) missing.insert("the SDK lacks " + file);
  }
}

// The export leaves it in its own working directory, under the name of the graph.
std::string find_schematic(const PtePartition& partition, const QnnCaptureRequest& request, MissingFiles& missing) {
  const std::string stem = std::filesystem::path(partition.binary.file_name).stem();
  for (const std::string& graph : {stem, safe_file_name(partition.graph_name), safe_file_name(partition.method)}) {
    for (const std::filesystem::path& folder :
         {std::filesystem::path(request.folder), std::filesystem::path(request.model).parent_path(),
          std::filesystem::path(".")}) {
      if (const std::string path = folder / (graph + "_schematic.bin"); is_file(path))
        return std::filesystem::absolute(path);
    }
  }
  missing.insert(fmt::format(
      "there is no {}_schematic.bin beside the model, in {} or here; the export left it in its working directory",
      safe_file_name(partition.method), request.folder));
  return "";
}

std::vector<std::string> inputs_of(const PtePartition& partition, const std::vector<std::string>& given,
                                   MissingFiles& missing) {
  std::vector<std::string> files;
  for (const PtePort& port : partition.inputs) {
    const std::optional<int64_t> wanted = raw_bytes_of(port.tensor);
    const std::string& file =
        files.emplace_back(port.method_input && *port.method_input < given.size() ? given[*port.method_input] : "");
    if (file.empty() && !wanted)
      missing.insert(
          fmt::format("the size of {}, an input of {}, is unknown", port.tensor.name, partition.binary.file_name));
    if (file.empty()) continue;
    if (!is_file(file)) {
      missing.insert("there is no input file " + file);
    } else if (const auto size = static_cast<int64_t>(std::filesystem::file_size(file)); wanted && size != *wanted) {
      missing.insert(
          fmt::format("{} has {} bytes, but {} is {} {}, which takes {}; give it quantised and in QNN's layout", file,
                      size, port.tensor.name, port.tensor.dtype, shape_text(*port.tensor.shape), *wanted));
    }
  }
  return files;
}

std::set<std::string> chosen_methods(const PteProgram& program, const QnnCaptureRequest& request) {
  std::set<std::string> chosen;
  std::vector<std::string> offered;
  for (GraphPartId part = 0; part < program.graph.parts.size(); ++part) {
    const std::string& name = program.graph.parts[part].name;
    if (std::ranges::none_of(program.partitions,
                             [&](const PtePartition& one) { return one.is_qnn() && one.method == name; }))
      continue;
    const size_t inputs = std::ranges::count_if(program.graph.tensors, [&](const GraphTensor& tensor) {
      return tensor.part == part && tensor.kind == TensorKind::kInput;
    });
    const auto fits = [&](const std::vector<std::string>& given) { return given.empty() || given.size() == inputs; };
    if ((request.method.empty() || request.method == name) && std::ranges::all_of(request.inputs, fits))
      chosen.insert(name);
    offered.push_back(fmt::format("{} takes {}", name, counted(inputs, "input")));
  }
  if (offered.empty()) throw FileError(request.model, "it has no QNN partition");
  if (chosen.empty())
    throw FileError(request.model, "no method fits the name and inputs given: " + join(offered, ", "));
  return chosen;
}

}  // namespace

std::optional<int64_t> raw_bytes_of(const GraphTensor& tensor) {
  const std::optional<DataType> type = data_type_named(tensor.dtype);
  if (!type || !tensor.shape) return std::nullopt;
  double bytes = type->bytes;
  for (const int64_t size : *tensor.shape) bytes *= size < 0 ? NAN : static_cast<double>(size);
  return bytes <= UINT32_MAX ? std::optional<int64_t>(bytes) : std::nullopt;
}

std::string host_program(const QnnCaptureRequest& request, std::string_view name) {
  return fmt::format("{}/bin/x86_64-linux-clang/{}", request.sdk, name);
}

std::string host_library(const QnnCaptureRequest& request, std::string_view name) {
  return fmt::format("{}/lib/x86_64-linux-clang/libQnn{}.so", request.sdk, name);
}

std::vector<PartitionPlan> plan_qnn_capture(const PteProgram& program, const QnnCaptureRequest& request) {
  constexpr int64_t kOptraceLevel = 3, kHtpBackend = 2;
  const std::set<std::string> methods = chosen_methods(program, request);
  MissingFiles missing;
  if (!request.is_dry && !find_program("adb")) missing.insert("adb is not in PATH; install Android's platform tools");
  std::vector<PartitionPlan> plans;
  for (const PtePartition& partition : program.partitions) {
    if (!partition.is_qnn() || !methods.contains(partition.method)) continue;
    const QnnCompileSpec spec = partition.spec.value_or(QnnCompileSpec());
    PartitionPlan plan{.partition = &partition,
                       .soc_id = request.soc_id.value_or(spec.soc_id),
                       .device_files = sdk_files_for_device(request, spec.htp_arch)};
    plan.optrace = fmt::format("{}/optrace_{}{}.json", request.folder,
                               methods.size() > 1 ? safe_file_name(partition.method) + "_" : "", partition.index);
    if (spec.backend_type != kHtpBackend)
      missing.insert(partition.method + " was not exported for the HTP, which alone has optrace");
    if (!plan.is_dlc()) {
      if (spec.profile_level != kOptraceLevel)
        missing.insert(fmt::format("{} was exported with profile_level {}; export it again with profile_level=3",
                                   partition.method, spec.profile_level));
      plan.schematic = find_schematic(partition, request, missing);
    }
    check_sdk(plan, request, missing);
    for (const std::vector<std::string>& given : request.inputs)
      plan.inputs.push_back(inputs_of(partition, given, missing));
    plans.push_back(std::move(plan));
  }
  if (!missing.empty())
    throw FileError(request.model, "it cannot be profiled yet: " + join({missing.begin(), missing.end()}, "; and "));
  return plans;
}

}  // namespace opscope
