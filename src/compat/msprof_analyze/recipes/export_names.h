#pragma once

#include <string>
#include <string_view>

#include "report/table.h"

// What the original calls its folders, files and columns.
namespace opscope {

// The folder of a recipe's text and notebook files: the name of its class in the original.
std::string text_folder_of(std::string_view recipe);

struct TextExport {
  std::string file;              // With "{}" where each rank has its own.
  std::string_view rank_column;  // Set in that case.
  // Set where each rank has a table of its own in the database too: this name, followed by the rank.
  std::string_view table_of_rank;
};
TextExport text_export_of(std::string_view table);

// A result under the headings, and in the units, of its text file.
Table as_text_export(Table table);

// Statements that give a table of the database `out` the original's headings, where ours differ.
std::string database_renames(std::string_view table);

}  // namespace opscope
