#pragma once

#include "io/byte_source.h"

namespace opscope {

// Drops a byte-order mark and turns UTF-16, which Windows shells and editors write, into UTF-8.
std::unique_ptr<ByteSource> as_utf8(std::unique_ptr<ByteSource> source);

bool is_utf8(std::string_view text);

// For a spreadsheet's plain "CSV" on a Western Windows. Bytes that the code page lacks become U+FFFD.
std::string from_windows_1252(std::string_view text);

// Where lines end in a carriage return alone, as spreadsheets for the Mac save them, turns those into line feeds.
std::unique_ptr<ByteSource> with_line_feeds(std::unique_ptr<ByteSource> source);

}  // namespace opscope
