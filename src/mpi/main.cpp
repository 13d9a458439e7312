#include "cli/cli.h"
#include "mpi_team.h"

// Only the first process speaks, and only its status counts.
int main(int count, char** arguments) {
  using namespace opscope;
  MpiTeam team;
  std::string complaints;
  const Console muted{.out = [](std::string_view) {}, .err = [&](std::string_view text) { complaints += text; }};
  const bool is_first = team.index() == 0;
  const int status = run_cli({arguments + 1, arguments + count}, is_first ? system_console() : muted, &team);
  team.leave(complaints.substr(0, complaints.find('\n')));
  return is_first ? status : 0;
}
