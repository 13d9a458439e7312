#include "cli/cli.h"

int main(int count, char** arguments) {
  return opscope::run_cli({arguments + 1, arguments + count}, opscope::system_console());
}
