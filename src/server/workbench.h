#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "server/served_run.h"
#include "store/uploads.h"
#include "views/common/view_file.h"

namespace opscope {

struct RunRequest {
  std::string path;
  std::string name;                  // The path's last part if empty.
  std::vector<std::string> parts;    // If any, only these are read, and not all that is at the path.
  std::optional<int64_t> recording;  // As in LoadOptions.
  std::optional<double> clock_mhz;
};

// The runs that the server offers: those opened by path, and the uploads. Any thread may call any method.
class Workbench {
 public:
  // Lists the uploads that the folder holds from before.
  explicit Workbench(std::string uploads_folder, UserSettings settings = {});

  const UserSettings& settings() const { return settings_; }
  // Folders of uploads that a newer version wrote.
  const std::vector<std::string>& skipped_uploads() const { return skipped_uploads_; }
  // Those opened by path, in order, then the uploads.
  std::vector<std::shared_ptr<ServedRun>> runs() const;
  // Throws HttpError if there is none.
  std::shared_ptr<ServedRun> find(const std::string& id) const;
  // It is not read yet. A path that is open already gives the same run, unless that failed or the path has changed.
  // Throws Error if nothing is there.
  std::shared_ptr<ServedRun> open(const RunRequest& request);
  // Another recording among the files of an open run, as a run of its own. It is not read yet.
  std::shared_ptr<ServedRun> open_recording(const ServedRun& run, int64_t number);
  // The same for its cycles at another clock.
  std::shared_ptr<ServedRun> open_at_clock(const ServedRun& run, double megahertz);
  // Deletes an upload's files too, unless this is only a further recording or clock of it.
  void close(const std::string& id);

  std::string begin_upload(std::string name);
  // If either fails, the upload is discarded.
  void add_to_upload(const std::string& id, const std::string& path, const ByteStream& content);
  std::shared_ptr<ServedRun> finish_upload(const std::string& id);
  void abandon_upload(const std::string& id);

  std::vector<ViewFile> view_files;  // Set before serving.

  // One remote run is copied at a time, by whoever holds the mutex.
  std::mutex sync_mutex;
  Progress sync_progress;

  // Cancels every load and query, and discards the uploads that are still arriving.
  void shut_down();

 private:
  struct Arrival {
    std::shared_ptr<IncomingUpload> upload;
    std::shared_ptr<ServedRun> trial;  // Set while it is read to see whether it holds a profile.
  };
  struct Opened {
    std::shared_ptr<ServedRun> run;
    int64_t modified = 0;
  };
  Arrival& arrival(const std::string& id);
  std::shared_ptr<ServedRun> open_again(const RunLabel& label);
  std::shared_ptr<ServedRun> add(const RunLabel& label, int64_t modified);

  std::string uploads_folder_;
  UserSettings settings_;
  std::vector<std::string> skipped_uploads_;
  mutable std::mutex mutex_;
  std::vector<Opened> runs_;
  std::map<std::string, Arrival> arrivals_;
  bool shutting_down_ = false;
};

}  // namespace opscope
