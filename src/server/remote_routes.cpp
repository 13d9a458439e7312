#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "remote/saved_places.h"
#include "remote/sync.h"
#include "server/routes.h"
#include "store/connections.h"
#include "store/data_folder.h"

namespace opscope {
namespace {

RemotePlace place_in_route(const Call& call) {
  std::optional<RemotePlace> place = saved_place(call.captures[0]);
  if (!place) throw HttpError(404, fmt::format("There is no connection '{}'", call.captures[0]));
  return std::move(*place);
}

}  // namespace

HttpResponse get_connections(const Call& /*call*/) {
  return json_reply([](JsonWriter& out) { write_connections(out.key("connections"), saved_connections()); });
}

HttpResponse post_connection(const Call& call) {
  const std::string name = call.body_text("name");
  if (name.empty() || name.find_first_of("/:") != name.npos) throw Error("A connection needs a name without / and :");
  const SavedConnection connection = connection_from(*Json::parse(call.body));
  place_of(connection);
  save_connection(connection);
  return json_reply();
}

HttpResponse delete_connection(const Call& call) {
  forget_connection(call.captures[0]);
  return json_reply();
}

HttpResponse get_remote_runs(const Call& call) {
  const RemotePlace place = place_in_route(call);
  const std::vector<RemoteRun> runs = list_remote_runs(place);
  return json_reply([&](JsonWriter& out) {
    out.key("runs").begin_array();
    for (const RemoteRun& run : runs) {
      out.begin_object()
          .key("name")
          .text(run.name)
          .key("modified")
          .integer(run.modified)
          .key("bytes")
          .integer(run.bytes);
      out.key("state").text(state_name(state_of_copy(run, usual_copy_folder(data_folder(), place, run)))).end_object();
    }
    out.end_array();
  });
}

HttpResponse post_sync(const Call& call) {
  const RemotePlace place = place_in_route(call);
  const std::unique_lock lock(call.workbench.sync_mutex, std::try_to_lock);
  if (!lock) throw HttpError(409, "Another run is being fetched. Try again when it is done.");
  Progress& progress = call.workbench.sync_progress;
  progress.done = progress.total = 0;
  const std::vector<RemoteRun> runs = list_remote_runs(place);
  const auto run = std::ranges::find(runs, call.body_text("run"), &RemoteRun::name);
  if (run == runs.end()) throw HttpError(404, "That run is no longer there.");
  const std::string folder = usual_copy_folder(data_folder(), place, *run);
  // Only a change to the folder's own time has a run that is open read again.
  if (sync_run(place, *run, folder, progress).files > 0)
    std::filesystem::last_write_time(folder, std::filesystem::file_time_type::clock::now());
  const std::shared_ptr<ServedRun> served = call.workbench.open({folder});
  served->start_loading();
  return json_reply([&](JsonWriter& out) { write_run(out, *served); });
}

HttpResponse get_sync(const Call& call) {
  const Progress& progress = call.workbench.sync_progress;
  return json_reply(
      [&](JsonWriter& out) { out.key("done").integer(progress.done).key("total").integer(progress.total); });
}

}  // namespace opscope
