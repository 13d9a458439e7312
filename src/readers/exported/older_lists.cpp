#include "readers/exported/older_lists.h"

namespace opscope::exported {

struct OlderCost {
  OperatorCall call;
};

void fields(RecordReader& io, OlderCost& row) {
  OperatorCall& one = row.call;
  io(one.op, one.op_type, one.kernel, one.unit).span(one.span);
  io(one.calls, one.time, one.dominant, one.traffic, one.uses_matrix_unit, one.role);
}

namespace {

OperatorCalls from_unit_costs(RecordReader& records, const Profile& profile) {
  OperatorCalls table;
  size_t position = 0;
  const auto next = [&](auto&... members) {
    (records.member("unit_costs." + std::to_string(position++), members), ...);
  };
  next(table.in_cycles);
  for (std::vector<OperatorCall>* calls :
       {&table.calls, &table.stated_operators, &table.stated_kernels, &table.stated_units}) {
    std::vector<OlderCost> rows;
    next(rows);
    for (const OlderCost& row : rows) calls->push_back(row.call);
  }
  bool are_in_turn = false;
  next(table.elapsed, table.busy, table.peak_local_bytes, table.phases, are_in_turn, table.may_be_cycles);
  table.order = are_in_turn ? CallOrder::kInTurn : CallOrder::kSideBySide;
  for (OperatorCall& call : table.calls) {
    if (table.in_cycles && !profile.counts_cycles && call.span != kNoSpan)
      call.cycles = std::exchange(call.time, profile.timeline.spans.duration[call.span]);
  }
  return table;
}

}  // namespace

void read_older_operator_calls(RecordReader& records, Profile& profile) {
  if (records.has("unit_costs"))
    profile.operator_calls = std::make_shared<OperatorCalls>(from_unit_costs(records, profile));
  if (!records.has("dispatches")) return;
  // Its members, and those of its rows, are the first of the table's.
  OperatorCalls table;
  member_lists(records, "dispatches", table);
  for (OperatorCall& call : table.calls) {
    if (call.setup < table.setups.size()) call.op = call.kernel = table.setup_of(call).name;
  }
  profile.operator_calls = std::make_shared<OperatorCalls>(std::move(table));
}

}  // namespace opscope::exported
