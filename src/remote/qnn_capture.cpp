#include "remote/qnn_capture.h"

#include <fmt/core.h>

#include <cstdlib>
#include <filesystem>

#include "base/error.h"
#include "base/output_file.h"
#include "base/text.h"
#include "io/listing.h"
#include "io/process.h"
#include "store/data_folder.h"

namespace opscope {
namespace {

using Words = std::vector<std::string>;

class PartitionCapture {
 public:
  PartitionCapture(const PartitionPlan& plan, const QnnCaptureRequest& request,
                   const std::function<void(const std::string&)>& show)
      : plan_(plan),
        request_(request),
        show_(show),
        name_(plan.partition->binary.file_name),
        work_(request.folder + "/." + name_ + ".work"),
        remote_(request.workspace + "/opscope-" + random_hex(4)) {}

  void check_device() const {
    const std::string state = run("reaching the device", adb({"get-state"}));
    if (!request_.is_dry && trim(state) != "device")
      throw Error(fmt::format("the device is {}, not ready; see `adb devices`", trim(state)));
  }

  CapturedPartition capture() {
    const std::string stem = plan_.optrace.substr(0, plan_.optrace.rfind('.'));
    result_ = {request_.folder + "/" + name_, plan_.optrace, stem + "_qnn_htp_analysis_summary.json"};
    if (!request_.is_dry) {
      // Whatever an earlier capture left must not pass for this one's.
      for (const std::string& old : {work_, result_.optrace, result_.summary}) std::filesystem::remove_all(old);
      std::filesystem::create_directories(work_);
    }
    write(result_.binary, plan_.partition->binary.bytes);
    write(
        work_ + "/config.json",
        fmt::format(
            R"({{"devices":[{{"profiling_level":"linting","cores":[{{"perf_profile":"burst","rpc_control_latency":100}}],"soc_id":{}}}]}})",
            plan_.soc_id));
    const std::string graph = safe_file_name(plan_.partition->method);
    const std::string binary = plan_.is_dlc() ? compile(graph) : result_.binary;
    try {
      run_on_device(binary);
    } catch (const Error&) {
      if (!request_.is_dry) run_program({.arguments = device_shell({"rm", "-rf", remote_})});
      throw;
    }
    run("cleaning up the device", device_shell({"rm", "-rf", remote_}));
    write(extensions_, R"({"features":{"qhas_json":true}})");
    run("converting the log",
        {host_program(request_, "qnn-profile-viewer"), "--config", extensions_, "--schematic",
         plan_.is_dlc() ? made_schematic(graph) : plan_.schematic, "--reader",
         host_library(request_, "HtpOptraceProfilingReader"), "--input_log", log_, "--output", result_.optrace});
    expect(result_.optrace, "qnn-profile-viewer");
    expect(result_.summary, "qnn-profile-viewer");
    if (!request_.is_dry) std::filesystem::remove_all(work_);
    return result_;
  }

 private:
  std::string compile(const std::string& graph) const {
    write(extensions_, R"({"backend_extensions":{"config_file_path":"config.json"}})");
    run("compiling the DLC",
        {host_program(request_, "qnn-context-binary-generator"), "--backend", host_library(request_, "Htp"), "--model",
         host_library(request_, "ModelDlc"), "--dlc_path", result_.binary, "--config_file", extensions_,
         "--binary_file", graph + ".serialized", "--output_dir", work_, "--profiling_level", "detailed",
         "--profiling_option", "optrace"});
    return expect(fmt::format("{}/{}.serialized.bin", work_, graph), "qnn-context-binary-generator");
  }

  std::string made_schematic(const std::string& graph) const {
    return expect(fmt::format("{}/{}_schematic.bin", work_, graph), "qnn-context-binary-generator");
  }

  // Under plain names, since the list separates them by spaces.
  Words stage_inputs() {
    Words files;
    std::string list;
    for (size_t inference = 0; inference < plan_.inputs.size(); ++inference) {
      Words names;
      for (const std::string& given : plan_.inputs[inference]) {
        const GraphTensor& tensor = plan_.partition->inputs[names.size()].tensor;
        names.push_back(fmt::format("input_{}_{}.raw", inference, names.size()));
        files.push_back(work_ + "/" + names.back());
        if (given.empty()) write(files.back(), std::string(*raw_bytes_of(tensor), '\0'));
        if (!given.empty() && !request_.is_dry) std::filesystem::copy_file(given, files.back());
        result_.zero_inputs += given.empty() && inference == 0 ? 1 : 0;
      }
      list += join(names, " ") + "\n";
    }
    files.push_back(work_ + "/input_list.txt");
    write(files.back(), list);
    return files;
  }

  // A binary of several graphs takes a list for each, and "__" skips one.
  std::string input_lists() const {
    Words lists;
    for (const ContextGraph& graph : plan_.partition->context.value_or(ContextBinary()).graphs)
      lists.emplace_back(graph.name == plan_.partition->graph_name ? "input_list.txt" : "__");
    return lists.size() > 1 ? join(lists, ",") : "input_list.txt";
  }

  void run_on_device(const std::string& binary) {
    write(
        extensions_,
        R"({"backend_extensions":{"config_file_path":"config.json","shared_library_path":"./libQnnHtpNetRunExtensions.so"}})");
    run("making a folder on the device", device_shell({"mkdir", "-p", remote_}));
    for (const Words& files :
         {plan_.device_files, Words{work_ + "/config.json", extensions_, binary}, stage_inputs()}) {
      for (const std::string& file : files) run("copying to the device", adb({"push", file, remote_}));
    }
    const std::string net_run =
        shell_line({"./qnn-net-run", "--backend", "libQnnHtp.so", "--input_list", input_lists(), "--retrieve_context",
                    std::filesystem::path(binary).filename(), "--use_native_input_files", "--use_native_output_files",
                    "--config_file", "backend_extension_config.json", "--profiling_level", "detailed",
                    "--profiling_option", "optrace"});
    run("running qnn-net-run",
        adb({"shell", fmt::format("export LD_LIBRARY_PATH={0} && export ADSP_LIBRARY_PATH={0} && cd {0} && {1}",
                                  shell_word(remote_), net_run)}));
    run("fetching the log", adb({"pull", "-a", remote_ + "/output/qnn-profiling-data_0.log", work_}));
    expect(log_, "qnn-net-run");
  }

  Words adb(Words words) const {
    if (!request_.serial.empty()) words.insert(words.begin(), {"-s", request_.serial});
    if (!request_.adb_host.empty()) words.insert(words.begin(), {"-H", request_.adb_host});
    words.insert(words.begin(), "adb");
    return words;
  }

  Words device_shell(const Words& words) const { return adb({"shell", shell_line(words)}); }

  std::string run(std::string_view step, const Words& words) const {
    show_(shell_line(words));
    if (request_.is_dry) return "";
    const char* libraries = std::getenv("LD_LIBRARY_PATH");
    ProgramResult result = run_program(
        {.arguments = words,
         .folder = std::filesystem::exists(work_) ? work_ : "",
         .environment = {{"LD_LIBRARY_PATH", request_.sdk + "/lib/x86_64-linux-clang" +
                                                 (libraries != nullptr ? std::string(":") + libraries : "")}}});
    if (!result.succeeded()) throw FileError(name_, fmt::format("{} failed with {}", step, result.failure()));
    return std::move(result.output);
  }

  void write(const std::string& path, std::string_view bytes) const {
    if (!request_.is_dry) write_file(path, bytes);
  }

  std::string expect(const std::string& path, std::string_view writer) const {
    if (!request_.is_dry && !std::filesystem::exists(path))
      throw FileError(name_,
                      fmt::format("{} did not write {}", writer, std::filesystem::path(path).filename().string()));
    return path;
  }

  const PartitionPlan& plan_;
  const QnnCaptureRequest& request_;
  const std::function<void(const std::string&)>& show_;
  std::string name_;
  std::string work_;
  std::string remote_;
  std::string extensions_ = work_ + "/backend_extension_config.json";
  std::string log_ = work_ + "/qnn-profiling-data_0.log";
  CapturedPartition result_;
};

}  // namespace

std::vector<CapturedPartition> capture_qnn(QnnCaptureRequest request,
                                           const std::function<void(const std::string&)>& show) try {
  WarningLog warnings;
  const std::vector<InputFile> files = list_files(request.model, warnings);
  if (std::filesystem::is_directory(request.model) || !is_pte(files.front().open_bytes()->take(64)))
    throw FileError(request.model, "it is no ExecuTorch .pte");
  const PteProgram program = read_pte(files.front(), warnings);
  // The SDK's programs run in a folder of their own.
  request.folder = std::filesystem::absolute(request.folder).lexically_normal();
  if (request.folder.ends_with('/')) request.folder.pop_back();
  if (!request.sdk.empty()) request.sdk = std::filesystem::absolute(request.sdk);
  const std::vector<PartitionPlan> plans = plan_qnn_capture(program, request);
  PartitionCapture(plans.front(), request, show).check_device();
  std::vector<CapturedPartition> captured;
  captured.reserve(plans.size());
  for (const PartitionPlan& plan : plans) captured.push_back(PartitionCapture(plan, request, show).capture());
  return captured;
} catch (const std::filesystem::filesystem_error& error) {
  throw FileError(error.path1(), error.code().message());
}

}  // namespace opscope
