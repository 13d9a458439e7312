#include "catalog/host_calls.h"

#include "catalog/name_patterns.h"

namespace opscope {
namespace {

// The first row that fits decides. See NamePatterns for the patterns.
// clang-format off
constexpr struct {
  std::string_view patterns;
  CallRole role;
  HostWork work = HostWork::kOther;
} kRuntimeCallRows[] = {
    {"synchronize|^ureventwait|^urqueuefinish", CallRole::kSynchronize},
    {"memcpy*async|async*memcpy|^acl_memcpy_|^dequeue@*memcpy|graph*memcpy|^urenqueueusmmemcpy", CallRole::kOther, HostWork::kCopy},
    {"memcpy", CallRole::kBlocking, HostWork::kCopy},
    {"^cudafree$|^cudafree_|^hipfree$|^musafree$", CallRole::kBlocking, HostWork::kAllocation},
    {"^cumemcreate|^cumemmap|^cumemunmap|^cumemrelease|^cumemsetaccess|^hipmemcreate|^hipmemmap|^hipmemunmap|"
     "^hipmemrelease|^hipmemsetaccess|aclrtmallocphysical|aclrtfreephysical|aclrtmapmem|aclrtunmapmem",
     CallRole::kOther, HostWork::kMapping},
    {"^cudamalloc|^cudafree|^cudahostalloc|^cumemalloc|^cumemfree|^cumemhostalloc|^hipmalloc|^hipfree|^hipextmalloc|"
     "^hiphostmalloc|^hiphostfree|^musamalloc|aclmallocmeminner|aclrtmalloc|aclrtfree|^urusmdevicealloc|^urusmfree",
     CallRole::kOther, HostWork::kAllocation},
    {"^cu*graphlaunch|^hip*graphlaunch|^musagraphlaunch", CallRole::kGraphLaunch},
    {"^cu*launchkernel|^cu*launchcooperativekernel|^hip*launchkernel|^hip*launchcooperativekernel|^musalaunchkernel|"
     "^urenqueuekernellaunch", CallRole::kKernelLaunch, HostWork::kLaunch},
    // The profile ties the work of these to another span, so their having none is no loss.
    {"launchkernel|^node@launch", CallRole::kOther, HostWork::kLaunch},
    {"streambegincapture", CallRole::kBeginCapture},
    {"streamendcapture", CallRole::kEndCapture},
};

constexpr struct {
  std::string_view patterns;
  HostWork work;
} kHostWorkRows[] = {
    {"^gc$|^python gc", HostWork::kGarbageCollection},
    {"aclopcompileandexecute", HostWork::kOperatorCompilation},
    {"(dynamo_timed)|entire_frame_compile|nvrtccompile|hiprtccompile|cumoduleload|hipmoduleload", HostWork::kCompilation},
    {"module loading|function loading|culibraryload|graphinstantiate|autotuner.|autotune_to_one|cudnnfind|"
     "miopenfindconvolution|jit cache", HostWork::kFirstUse},
    {"^optimizer.step#|^optimizer.zero_grad#", HostWork::kOptimizer},
    {"^torch-compiled region|^compiledfunction|^## call compiledfxgraph|^pjitfunction", HostWork::kCompiledCode},
    {"^distributeddataparallel.|^fullyshardeddataparallel.|^fsdp::|torch.distributed.ddp.|_amp_foreach_non_finite|"
     "torch/_tensor.py(*): backward$|amp/grad_scaler.py(|nn/utils/clip_grad.py(|torch/profiler/profiler.py(|"
     "torch/optim/", HostWork::kTraining},
    {"^capture_1|^capture_2|^capture_3|^capture_4|^capture_5|^capture_6|^capture_7|^capture_8|^capture_9",
     HostWork::kGraphCapture},
    // vLLM, then SGLang and ATOM.
    {"^execute_*context_*_generation_|^step[*bs=|^prefill[*bs=|^decode[*bs=", HostWork::kServerStep},
};
// clang-format on

}  // namespace

SpanClass runtime_call_class(std::string_view name) {
  const auto* row = first_match<kRuntimeCallRows>(name);
  if (row == nullptr) return {.work = host_work_of(name)};
  return {.role = row->role, .work = row->work};
}

HostWork host_work_of(std::string_view name) {
  const auto* row = first_match<kHostWorkRows>(name);
  return row == nullptr ? HostWork::kOther : row->work;
}

}  // namespace opscope
