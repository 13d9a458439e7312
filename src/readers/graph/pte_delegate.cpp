#include "readers/graph/pte_delegate.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "readers/graph/qnn_codes.h"

namespace opscope {
namespace {

std::string_view delegate_blob(std::string_view file, const FlatTable& reference) {
  constexpr int kInlineData = 3, kSegments = 4;
  constexpr size_t kExtendedHeaderAt = 8, kSegmentBaseAt = 24;
  const bool is_inline = reference.number<int8_t>(0) == 0;
  const std::vector<FlatTable> places = FlatTable::root_of(file).tables(is_inline ? kInlineData : kSegments);
  const auto index = reference.number<uint32_t>(1);
  if (index >= places.size()) throw Malformed("a delegate names data that is not there");
  if (is_inline) return places[index].bytes(0);
  if (file.substr(kExtendedHeaderAt, 2) != "eh") throw Malformed("it has segments, but no header that says where");
  const auto base = number_at<uint64_t>(file, kSegmentBaseAt);
  const auto offset = places[index].number<uint64_t>(0), size = places[index].number<uint64_t>(1);
  if (base > file.size() || offset > file.size() - base || size > file.size() - base - offset) {
    throw Malformed(fmt::format("it is cut off: it has {} of at least {} bytes", file.size(), base + offset + size));
  }
  return file.substr(base + offset, size);
}

// What is inside ExecuTorch's wrapping, and the extension that suits it.
std::pair<std::string_view, std::string_view> unwrap_qnn_blob(std::string_view blob) {
  constexpr size_t kSizeAt = 12, kShortestHeader = 20;
  if (blob.starts_with("\xCD\xAB\x78\x56")) {
    // The header grew from 20 to 256 bytes under the same magic, so the binary is found from the end.
    const auto size = number_at<uint64_t>(blob, kSizeAt);
    if (size > blob.size() - kShortestHeader) throw Malformed("a QNN delegate is shorter than its header says");
    return {blob.substr(blob.size() - size), "bin"};
  }
  if (is_context_binary(blob)) return {blob, "bin"};
  if (blob.starts_with("\xCD\xAB\x34\x12")) return {blob, "qcir"};
  try {
    // ExecuTorch 0.5 wraps it in a table.
    const std::string_view inner = FlatTable::root_of(blob).bytes(1);
    if (is_context_binary(inner)) return {inner, "bin"};
  } catch (const Malformed&) {
    return {blob, "dlc"};
  }
  return {blob, "dlc"};
}

QnnCompileSpec read_compile_spec(std::string_view bytes) {
  constexpr int kLogLevel = 3, kProfileLevel = 6;
  constexpr uint32_t kHighestLogLevel = 5;
  const FlatTable spec = FlatTable::root_of(bytes), soc = spec.table(0), htp = soc.table(1);
  // Up to ExecuTorch 1.0 a graph name moves the later fields up by one, so that an offset lies in the log level's
  // place.
  const int shift = spec.number<uint32_t>(kLogLevel) > kHighestLogLevel ? 1 : 0;
  return {.soc_id = soc.number<int32_t>(0),
          .htp_arch = htp.number<int32_t>(0),
          .vtcm_mb = htp.number<uint32_t>(1),
          .backend_type = spec.table(1).number<int32_t>(0),
          .profile_level = spec.number<int32_t>(kProfileLevel + shift)};
}

void describe_context(PtePartition& partition) {
  const ContextBinary& context = partition.context.emplace(read_context_binary(partition.binary.bytes));
  const auto named = std::ranges::find(context.graphs, partition.method, &ContextGraph::name);
  if (named != context.graphs.end()) partition.graph_name = named->name;
  if (context.graphs.size() == 1) partition.graph_name = context.graphs.front().name;
}

}  // namespace

PtePartition read_partition(std::string_view file, const FlatTable& delegate, std::string_view method, size_t index,
                            WarningLog& warnings) {
  PtePartition partition{.method = std::string(method), .index = index, .backend = std::string(delegate.bytes(0))};
  const std::string_view blob = delegate_blob(file, delegate.table(1));
  const auto [bytes, extension] = partition.is_qnn() ? unwrap_qnn_blob(blob) : std::pair(blob, std::string_view("bin"));
  partition.binary = {fmt::format("{}_{}.{}", safe_file_name(method), index, extension), bytes};
  if (!partition.is_qnn()) return partition;
  try {
    for (const FlatTable& spec : delegate.tables(2)) {
      if (spec.bytes(0) == "qnn_compile_spec") partition.spec = read_compile_spec(spec.bytes(1));
    }
    if (extension == "bin") describe_context(partition);
  } catch (const Malformed& error) {
    warnings.report({"graph.unreadable_context",
                     fmt::format("The scales of {} are unknown: {}.", partition.binary.file_name, error.what())});
  }
  return partition;
}

GraphAttributes partition_properties(const PtePartition& partition) {
  static constexpr std::array<std::string_view, 4> kLevels = {"off", "basic", "detailed", "optrace"};
  GraphAttributes properties = partition.context ? context_properties(*partition.context) : GraphAttributes();
  if (!partition.spec) return properties;
  const QnnCompileSpec& spec = *partition.spec;
  std::string soc = qnn_soc_name(spec.soc_id);
  if (spec.htp_arch > 0) soc += fmt::format(", HTP v{}, {} MB of VTCM", spec.htp_arch, spec.vtcm_mb);
  std::erase_if(properties, [](const auto& property) { return property.first == "SoC"; });
  properties.insert(properties.begin(), {"SoC", soc});
  const bool is_known = spec.profile_level >= 0 && spec.profile_level < std::ssize(kLevels);
  properties.emplace_back("Profile level",
                          is_known ? std::string(kLevels[spec.profile_level]) : std::to_string(spec.profile_level));
  return properties;
}

}  // namespace opscope
