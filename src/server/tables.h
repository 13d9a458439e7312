#pragma once

#include "report/report.h"
#include "server/call.h"

namespace opscope {

// A table, and the rows of it that a request keeps, in their order.
struct TableListing {
  std::shared_ptr<const Table> table;
  std::vector<size_t> rows;
  std::vector<Value> maxima;
};

// A kernel's name as the workbench shows it.
std::string short_name(std::string_view name);

void write_column(JsonWriter& out, const Column& column);

// The members `columns`, `rows` and `short`.
void write_rows(JsonWriter& out, const Table& table, const std::vector<size_t>& columns,
                const std::vector<size_t>& rows);

// Answers a route that takes the parameters of a table page. `table` is called only if the rows are not known yet.
HttpResponse table_reply(const Call& call, const std::function<std::shared_ptr<const Table>()>& table);

// The report as a file in the format that the request names.
HttpResponse download_reply(const Call& call, const Report& report, std::string_view file_stem);

}  // namespace opscope
