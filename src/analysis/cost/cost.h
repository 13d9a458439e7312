#pragma once

#include "catalog/cost_rules.h"
#include "catalog/server_batch.h"
#include "model/timeline.h"

namespace opscope {

// Of one call. Bytes count each tensor once, so they are the least that can have moved.
struct Cost {
  double flops = 0;
  double bytes = 0;
  bool estimated = false;  // It rests on something that was not recorded.
};

// The type that the operator computes in, if it was recorded.
std::optional<DataType> working_type(const OperatorRule& rule, const Operands& call);

// Whether it is a convolution whose output shape follows from nothing that was recorded of it.
bool lacks_output_shape(const OperatorRule& rule, const Operands& call);

// Whether `shape` can be the output of that convolution.
bool may_be_convolution_output(const OperatorRule& rule, const Operands& call, const Shape& shape);

// False for attention whose rule is for packed sequences, where there are none.
bool rule_applies(const OperatorRule& rule, const Operands& call);

// What the source states comes first. `type` stands for each type that was not recorded. Nothing if the shapes do not
// fit the operator.
std::optional<Cost> cost_of(const OperatorRule& rule, const Details& details, const Operands& call, DataType type,
                            const ServerBatch* batch = nullptr);

}  // namespace opscope
