// The reference that is always there: simdjson's DOM parser loads a trace on one thread, and counts its events.
#include <simdjson.h>

#include <cstdio>

int main(int count, char** arguments) {
  simdjson::dom::parser parser;
  simdjson::dom::array events;
  if (count != 2 || parser.load(arguments[1])["traceEvents"].get(events) != simdjson::SUCCESS) {
    std::fputs("usage: simdjson-dom TRACE.json, a valid trace in object form\n", stderr);
    return 2;
  }
  std::printf("%zu\n", events.size());
  return 0;
}
