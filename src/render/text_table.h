#pragma once

#include "render/terminal.h"
#include "report/table.h"

namespace opscope {

// The table's header and rows, fitted to `width`: optional columns go first, then text is shortened. Where even that
// is not enough, the columns continue in further blocks below.
std::string text_table(const Table& table, size_t width, Paint paint);

}  // namespace opscope
