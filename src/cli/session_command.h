#pragma once

#include "cli/common/command.h"

namespace opscope {

// `opscope session`: runs the commands that arrive on standard input, and holds their runs in between. The Python
// package, python/opscope/_session.py, is its one client; the two change together.
//
// A request is a line that holds a JSON list of arguments. The answer is frames, each a letter, a length of eight bytes
// and that many bytes: 'o' and 'e' for output and messages; 't' for a table's name and columns, then for each of its
// parts and columns 'i', 'n' and 'v' with the members of EncodedColumn, the items followed by their type; 'r' for the
// rest of a report; and last 'x' with the exit status. SIGINT cancels the request. The process ends when its input is
// closed.
Command session_command();

}  // namespace opscope
