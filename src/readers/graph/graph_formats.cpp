#include "readers/graph/graph_formats.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "io/json_scan.h"
#include "io/whole_text.h"
#include "readers/graph/flat_table.h"
#include "readers/graph/ge_graph.h"
#include "readers/graph/onnx_graph.h"
#include "readers/graph/onnx_proto.h"
#include "readers/graph/pte.h"
#include "readers/graph/qnn_graph.h"

namespace opscope {
namespace {

constexpr Problem kGraphRepaired{"graph.repaired", "The file is not valid JSON, and was mended as it was read."};
constexpr Problem kGraphTruncated{
    "graph.truncated", "The file ends early. Its whole operators and tensors are shown; the rest is missing."};

Json whole_json(const InputFile& file, const ReadOptions& options, WarningLog& warnings) {
  const std::string text = read_to_end(*file.open_text(options.progress), file);
  if (std::optional<Json> root = Json::parse(text)) return std::move(*root);
  constexpr size_t kEntryDepth = 3;
  const std::string closed = close_cut_json(trim(text), kEntryDepth);
  std::string mended;
  std::optional<Json> root;
  if (repair_json(closed, true, mended).status == ScanStatus::kComplete) root = Json::parse(mended);
  if (!root) throw Malformed("it starts like a QNN graph, but its JSON is cut off or damaged");
  warnings.report(trim(text).starts_with(closed) ? kGraphRepaired : kGraphTruncated);
  return std::move(*root);
}

std::string qnn_graph_writer(const Json& root) {
  if (root["header"]["artifact_type"].text == "HTP_GRAPH") return "HTP graph";
  return root["model.cpp"].text == "N/A" ? "QNN graph" : "QNN converter graph";
}

// Each fills in the framework and the properties, and returns the graph.
Graph load_qnn_graph(const InputFile& file, const ReadOptions& options, Profile& profile) {
  const Json root = whole_json(file, options, profile.warnings);
  profile.framework = qnn_graph_writer(root);
  return read_qnn_graph(root, profile.warnings);
}

Graph load_context(const ContextBinary& context, Profile& profile) {
  profile.framework = "QNN context binary";
  profile.properties = context_properties(context);
  return graph_of_context(context);
}

Graph load_context_binary(const InputFile& file, const ReadOptions& /*options*/, Profile& profile) {
  return load_context(read_context_binary(FileBytes(file).view()), profile);
}

Graph load_context_listing(const InputFile& file, const ReadOptions& options, Profile& profile) {
  return load_context(read_context_listing(whole_json(file, options, profile.warnings)), profile);
}

Graph load_pte(const InputFile& file, const ReadOptions& /*options*/, Profile& profile) {
  PteProgram program = read_pte(file, profile.warnings);
  profile.framework = "ExecuTorch program";
  profile.properties = std::move(program.properties);
  return std::move(program.graph);
}

Graph load_onnx(const InputFile& file, const ReadOptions& /*options*/, Profile& profile) {
  OnnxModel model = read_onnx(file, profile.warnings);
  profile.framework = "ONNX model";
  profile.properties = std::move(model.properties);
  return std::move(model.graph);
}

std::optional<Identity> identify_model(const std::vector<InputFile>& files) {
  return Identity{.worker = files.front().name()};
}

template <const Format& kFormat, auto kLoad>
std::vector<Profile> read_model(const std::vector<InputFile>& files, const ReadOptions& options) try {
  const InputFile& file = files.front();
  std::vector<Profile> profiles(1);
  Profile& profile = profiles.front();
  profile.format = kFormat.name;
  profile.file = file.name();
  profile.identity = *identify_model(files);
  profile.warnings.set_file(file.name());
  for (const Facet facet : {Facet::kTimeline, Facet::kOperators, Facet::kDeviceWork}) {
    profile.recording_hints.emplace_back(facet, "profile a run of the model, since this file only describes it");
  }
  profile.graph = std::make_shared<const Graph>(kLoad(file, options, profile));
  return profiles;
} catch (const Malformed& error) {
  throw FileError(files.front().name(), error.what());
}

template <const Format& kFormat, auto kLoad>
constexpr Format model_format(std::string_view name, bool (*sniff)(const Sample&)) {
  return {
      .name = name, .sniff = sniff, .read = read_model<kFormat, kLoad>, .identify = identify_model, .is_model = true};
}

bool has_keys(const Sample& sample, std::initializer_list<std::string_view> keys) {
  const auto is_there = [&](std::string_view key) { return contains(sample.text, fmt::format("\"{}\"", key)); };
  return trim(sample.text).starts_with('{') && std::ranges::all_of(keys, is_there) && !is_there("traceEvents");
}

// Writers that sort their keys put `model.cpp` behind the whole graph.
bool sniff_qnn_graph(const Sample& sample) {
  return has_keys(sample, {"model.cpp", "graph"}) || has_keys(sample, {"HTP_GRAPH", "graph"}) ||
         has_keys(sample, {"graph", "nodes", "input_names", "output_names", "scalar_params"}) ||
         has_keys(sample, {"graph", "tensors", "data_type", "dims", "quant_params"});
}

// A dump has a file for each stage of compiling each graph. Only the last, Build, is what ran.
bool sniff_ge_graph(const Sample& sample) {
  const std::string_view name = sample.file.base_name();
  return is_ge_dump(sample.text) && (!name.starts_with("ge_proto_") || name.ends_with("_Build.txt"));
}

std::vector<std::vector<InputFile>> as_one_group(const std::vector<InputFile>& files) {
  return std::vector(files.empty() ? 0 : 1, files);
}

std::vector<Profile> read_ge_graphs(const std::vector<InputFile>& files, const ReadOptions& options) {
  std::vector<Profile> profiles(1);
  Profile& profile = profiles.front();
  profile.format = kGeGraphFormat.name;
  profile.framework = "GE graph";
  profile.file = profile.identity.worker = files.front().name();
  profile.hardware.platform = "Ascend";
  Graph graph{.parts = {}};
  for (const InputFile& file : files) {
    profile.warnings.set_file(file.name());
    if (!read_ge_dump(read_to_end(*file.open_text(options.progress), file), graph))
      profile.warnings.report(kGraphTruncated);
  }
  if (graph.nodes.empty()) throw FileError(profile.file, "it starts like a dump of a GE graph, but has no operator");
  profile.graph = std::make_shared<const Graph>(std::move(graph));
  return profiles;
}

}  // namespace

const Format kGeGraphFormat{.name = "ge-graph",
                            .sniff = sniff_ge_graph,
                            .read = read_ge_graphs,
                            .regroup = as_one_group,
                            .identify = identify_model,
                            .is_model = true};
const Format kQnnGraphFormat = model_format<kQnnGraphFormat, load_qnn_graph>("qnn-graph", sniff_qnn_graph);
const Format kContextBinaryFormat = model_format<kContextBinaryFormat, load_context_binary>(
    "qnn-context", [](const Sample& sample) { return is_context_binary(sample.bytes); });
const Format kContextListingFormat =
    model_format<kContextListingFormat, load_context_listing>("qnn-context-listing", [](const Sample& sample) {
      return has_keys(sample, {"info", "graphs", "graphInputs"});
    });
const Format kPteFormat =
    model_format<kPteFormat, load_pte>("pte", [](const Sample& sample) { return is_pte(sample.bytes); });
const Format kOnnxFormat = model_format<kOnnxFormat, load_onnx>(
    "onnx", [](const Sample& sample) { return onnx::starts_like_model(sample.bytes); });

EmbeddedBinaries embedded_binaries(const InputFile& file) try {
  constexpr size_t kHeadBytes = 64 << 10;
  const std::string head = file.open_bytes()->take(kHeadBytes);
  WarningLog about_scales_only;
  if (is_context_binary(head)) throw Malformed("it is a context binary already");
  if (!is_pte(head)) {
    if (!onnx::starts_like_model(head)) throw Malformed("it is neither a .pte nor an ONNX model");
    OnnxModel model = read_onnx(file, about_scales_only);
    if (model.binaries.empty()) throw Malformed("it has no EPContext node with a context binary inside");
    return {model.bytes, std::move(model.binaries)};
  }
  const PteProgram program = read_pte(file, about_scales_only);
  EmbeddedBinaries found{program.bytes};
  std::set<std::string> others;
  for (const PtePartition& partition : program.partitions) {
    partition.is_qnn() ? found.binaries.push_back(partition.binary) : void(others.insert(partition.backend));
  }
  if (!found.binaries.empty()) return found;
  throw Malformed("it has no QNN delegate; " +
                  (others.empty() ? "all of it runs on the CPU"
                                  : "it delegates to " + join({others.begin(), others.end()}, " and ")));
} catch (const Malformed& error) {
  throw FileError(file.name(), error.what());
}

}  // namespace opscope
