#pragma once

#include "io/byte_source.h"

namespace opscope {

// Drops a byte-order mark and turns UTF-16, which Windows shells and editors write, into UTF-8.
std::unique_ptr<ByteSource> as_utf8(std::unique_ptr<ByteSource> source);

// Where lines end in a carriage return alone, as spreadsheets for the Mac save them, turns those into line feeds.
std::unique_ptr<ByteSource> with_line_feeds(std::unique_ptr<ByteSource> source);

}  // namespace opscope
