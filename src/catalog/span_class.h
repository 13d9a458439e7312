#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace opscope {

// What kind of work a kernel or an operator does, on any framework and device.
enum class Family : uint8_t {
  kMatmul,
  kMoe,
  kAttention,
  kConvolution,
  kNorm,
  kElementwise,
  kReduction,
  kEmbedding,
  kOptimizer,
  kCommunication,
  kCopy,
  kGraph,  // A compiled graph or program that is recorded only as a whole.
  kWait,   // A kernel that only passes time.
  kOther,
};

std::string_view family_name(Family family);
// Its work is mostly matrix multiplication.
constexpr bool is_matrix_family(Family family) { return family <= Family::kConvolution; }

// How a call into a device's runtime orders the host and the device.
enum class CallRole : uint8_t {
  kOther,
  kKernelLaunch,
  kGraphLaunch,
  kSynchronize,  // It does nothing but wait for the device.
  kBlocking,     // It waits for the device, and then copies or frees.
  kBeginCapture,
  kEndCapture,
};

constexpr bool waits_for_device(CallRole role) { return role == CallRole::kSynchronize || role == CallRole::kBlocking; }

// What a span of the host spends its time on.
enum class HostWork : uint8_t {
  kOther,
  kLaunch,
  kCopy,
  kAllocation,  // Taking memory from the driver, or giving it back.
  kMapping,     // The same through virtual memory, as expandable segments do.
  kGarbageCollection,
  kCompilation,
  kFirstUse,             // Loading or tuning code.
  kOperatorCompilation,  // A call that compiles its operator whenever the shapes are new.
  kServerStep,           // One step of an inference server's engine.
  kOptimizer,            // An optimizer's step, or its clearing of gradients.
  kCompiledCode,         // Running what a compiler made of the user's code. Also of a kernel that it generated.
  kTraining,             // What the framework does around the passes: syncing, scaling or clipping gradients.
  kGraphCapture,         // A server's capture of the graph for one batch size.
};

// Whose code a Python frame is.
enum class CodeOrigin : uint8_t {
  kFramework,  // Or Python's own.
  kPackage,    // Any other that is installed.
  kUser,
};

// Where a copy goes.
enum class CopyPath : uint8_t {
  kUnstated,
  kSameSide,  // It does not cross between host and device.
  kHost,      // It does, and whether the host's memory is pinned is not recorded.
  kPinned,
  kPageable,
};

constexpr bool crosses_to_host(CopyPath path) { return path >= CopyPath::kHost; }

// The kind of core that a kernel runs on, on a chip that has several.
enum class CoreKind : uint8_t { kUnstated, kMatrix, kVector, kMostlyMatrix, kMostlyVector, kCpu };

// What a span's name means. Its texts are the catalog's own, so they outlive any profile.
struct SpanClass {
  Family family = Family::kOther;
  std::string_view op;         // The vendor-neutral operator, such as "matmul" or "layer_norm". Empty if unknown.
  std::string_view data_type;  // Of device work: a DataType::name, or "tf32". Empty if unknown.
  std::optional<bool>
      uses_matrix_unit;     // Null unless it is recorded or the name says. See Profile::uses_matrix_unit().
  bool multiplies = false;  // By its name it is a library's matrix multiplication itself, and no helper of one.
  CopyPath copy_path = CopyPath::kUnstated;
  CallRole role = CallRole::kOther;
  HostWork work = HostWork::kOther;
  CodeOrigin origin = CodeOrigin::kFramework;
  CoreKind core = CoreKind::kUnstated;

  auto operator<=>(const SpanClass&) const = default;
};

// The neutral operators that code refers to.
inline constexpr std::string_view kGroupedMatmulOp = "grouped_matmul", kSyncBatchNormOp = "sync_batch_norm",
                                  kMemcpyOp = "memcpy", kMemsetOp = "memset";

}  // namespace opscope
