#pragma once

#include <functional>
#include <string>

#include "sql/relation.h"

namespace opscope {

// A column of a table, as the Python package takes it: an array in this machine's byte order.
struct EncodedColumn {
  std::string items;  // A last byte gives their type, as Python's module `array` names it.
  std::string nulls;  // A byte for each row, which is 1 for null. Empty if there is none.
  // Where the cells are not all whole or all real numbers: the distinct ones as a JSON list, which the items index.
  std::string values;
};

// Calls `take` with each column of the selected rows of one part, in order.
void encode_columns(const sql::Relation& relation, const sql::Part& part,
                    const std::function<void(const EncodedColumn&)>& take);

}  // namespace opscope
