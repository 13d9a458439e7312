#pragma once

#include <string>
#include <vector>

#include "sql/relation.h"

namespace opscope {

// A column of a table, as the Python package takes it: an array in this machine's byte order.
struct EncodedColumn {
  char type = 'q';  // Of the array's items, as Python's module `array` names them.
  std::string items;
  std::string nulls;  // A byte for each row, which is 1 for null. Empty if there is none.
  // Where the cells are not all whole or all real numbers: the distinct ones as a JSON list, which the items index.
  std::string values;
};

// The selected rows of one part.
std::vector<EncodedColumn> encode_columns(const sql::Relation& relation, const sql::Part& part);

}  // namespace opscope
