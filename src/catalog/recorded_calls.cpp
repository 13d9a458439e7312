#include "catalog/recorded_calls.h"

#include "catalog/name_patterns.h"

namespace opscope {
namespace {

struct RecordedCallRow {
  std::string_view patterns;
  RecordedCall call;
};

constexpr RecordedCallRow kRecordedCalls[] = {
    {"^all_reduce$|^allreduce$|^allreduce_coalesced$|^_all_gather_base$|^_allgather_base$|^_reduce_scatter_base$|"
     "^all_gather_into_tensor|^reduce_scatter_tensor",
     {.has_equal_inputs = true, .needs_all_members = true}},
    {"^broadcast$", {.has_equal_inputs = true}},
    {"all_reduce|allreduce|all_gather|allgather|all_to_all|alltoall|reduce_scatter|barrier",
     {.needs_all_members = true}},
    {"^coalesced$", {.closes_batch = true}},
};

}  // namespace

RecordedCall recorded_call(std::string_view operation) {
  const RecordedCallRow* row = first_match<kRecordedCalls>(operation);
  return row != nullptr ? row->call : RecordedCall();
}

}  // namespace opscope
