#pragma once

#include "analysis/common/view.h"
#include "analysis/flame/stacks.h"

namespace opscope {

struct FlameBox {
  CallTree::NodeId id = CallTree::kRoot;
  size_t depth = 0;
  std::string_view name;
  SpanKind kind = SpanKind::kOther;
  Nanos total = 0;
  Nanos self_time = 0;  // Bottom-up, only the innermost calls have any: those at depth 1.
  int64_t calls = 0;
};

// The merged stacks of every selected profile of a run.
class FlameGraph {
 public:
  FlameGraph(const Run& run, const Selection& selection, FlameTime time, bool bottom_up);

  size_t size() const { return totals_.size(); }
  // The ancestors of `focus`, itself, and its descendants that are wide enough to see: parents first, and siblings
  // largest first.
  std::vector<FlameBox> boxes(CallTree::NodeId focus) const;

 private:
  FlameBox box_of(CallTree::NodeId id, size_t depth) const;

  CallTree tree_;
  bool bottom_up_;
  std::vector<Nanos> totals_;
  std::vector<std::vector<CallTree::NodeId>> children_;  // Smallest first.
};

}  // namespace opscope
