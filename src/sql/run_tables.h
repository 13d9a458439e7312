#pragma once

#include <map>

#include "sql/relation.h"
#include "sql/view_tables.h"

namespace opscope::sql {

// The tables of one run by name, the model's and the views'. A view is computed when one of its tables is first named.
class RunTables {
 public:
  RunTables(SqlSource source, Budget& budget);

  // It must not outlive this object. Throws Error, which lists the tables, if there is none of that name.
  Relation relation(const std::string& name);
  // Of what has been read.
  std::vector<Warning> warnings() const;

 private:
  std::shared_ptr<const Table> view_table(const std::string& name);
  std::shared_ptr<const Report> report_of(const ViewTable& table);

  SqlSource source_;
  Budget& budget_;
  Profiles profiles_;
  std::map<std::pair<std::string_view, std::string_view>, std::shared_ptr<const Report>> reports_;
};

}  // namespace opscope::sql
