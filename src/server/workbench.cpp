#include "server/workbench.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "load/open_run.h"
#include "server/http.h"

namespace opscope {
namespace {

// FNV-1a, because links must outlive the process and std::hash makes no such promise.
std::string id_of_path(std::string_view path) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char byte : path) hash = (hash ^ byte) * 0x100000001b3;
  return fmt::format("{:012x}", (hash ^ hash >> 48) & 0xffffffffffff);
}

// The same files, read in another way. The name and the id say how.
RunLabel label_of_reading(RunLabel label, std::optional<int64_t> recording, std::optional<double> clock_mhz) {
  constexpr std::string_view kRecording = ", recording ", kClock = ", at ";
  if (label.clock_mhz) label.name.erase(label.name.rfind(kClock));
  if (label.recording) label.name.erase(label.name.rfind(kRecording));
  const std::string clock = clock_mhz ? fmt::format("{}{} MHz", kClock, *clock_mhz) : "";
  if (recording)
    label.name += fmt::format("{}{}", kRecording, recording == kAllRecordings ? "all" : std::to_string(*recording));
  label.name += clock;
  label.id = id_of_path(label.path + (recording ? fmt::format("{}{}", kRecording, *recording) : "") + clock);
  label.recording = recording;
  label.clock_mhz = clock_mhz;
  return label;
}

std::shared_ptr<ServedRun> run_of_upload(const KeptUpload& upload) {
  return std::make_shared<ServedRun>(RunLabel{.id = upload.id,
                                              .name = upload.name,
                                              .path = upload.files,
                                              .uploaded = true,
                                              .bytes = upload.bytes,
                                              .uploaded_at = upload.created});
}

}  // namespace

Workbench::Workbench(std::string uploads_folder, UserSettings settings)
    : uploads_folder_(std::move(uploads_folder)), settings_(std::move(settings)) {
  sweep_uploads(uploads_folder_);
  for (const KeptUpload& upload : list_uploads(uploads_folder_, skipped_uploads_)) {
    runs_.push_back({run_of_upload(upload)});
  }
}

std::vector<std::shared_ptr<ServedRun>> Workbench::runs() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::shared_ptr<ServedRun>> all;
  all.reserve(runs_.size());
  for (const Opened& opened : runs_) all.push_back(opened.run);
  std::stable_partition(all.begin(), all.end(),
                        [](const std::shared_ptr<ServedRun>& run) { return !run->label().uploaded; });
  return all;
}

std::shared_ptr<ServedRun> Workbench::find(const std::string& id) const {
  for (const std::shared_ptr<ServedRun>& run : runs()) {
    if (run->label().id == id) return run;
  }
  throw HttpError(404, "This run is not open. It may have been closed or removed.");
}

std::shared_ptr<ServedRun> Workbench::open(const RunRequest& request) {
  const std::string& path = request.path;
  std::string name = request.name;
  std::error_code error;
  const bool is_stream = path == "-" || std::filesystem::is_fifo(path, error);
  std::filesystem::path place = path;
  int64_t modified = 0;
  if (!is_stream) {
    modified = std::filesystem::last_write_time(path, error).time_since_epoch().count();
    if (error) throw FileError(path, "cannot open: " + error.message());
    place = std::filesystem::absolute(path);
    // Only folders are resolved: a link to a file may have a name that says more than its target's.
    place = std::filesystem::is_directory(place) ? std::filesystem::canonical(place)
                                                 : std::filesystem::canonical(place.parent_path()) / place.filename();
  }
  if (name.empty()) name = path == "-" ? "standard input" : (place.has_filename() ? place.filename() : place).string();
  const RunLabel label{.id = id_of_path(place.string()), .name = name, .path = place, .parts = request.parts};
  return add(label_of_reading(label, request.recording, request.clock_mhz), modified);
}

std::shared_ptr<ServedRun> Workbench::open_recording(const ServedRun& run, int64_t number) {
  return open_again(label_of_reading(run.label(), number, run.label().clock_mhz));
}

std::shared_ptr<ServedRun> Workbench::open_at_clock(const ServedRun& run, double megahertz) {
  return open_again(label_of_reading(run.label(), run.label().recording, megahertz));
}

std::shared_ptr<ServedRun> Workbench::open_again(const RunLabel& label) {
  std::error_code error;
  const auto modified = std::filesystem::last_write_time(label.path, error);
  if (error || std::filesystem::is_other(label.path, error)) throw FileError(label.name, "it cannot be read again");
  return add(label, modified.time_since_epoch().count());
}

std::shared_ptr<ServedRun> Workbench::add(const RunLabel& label, int64_t modified) {
  const Opened fresh{std::make_shared<ServedRun>(label), modified};
  Opened replaced;  // Outlives the lock, since ending a run waits for its loader.
  const std::lock_guard lock(mutex_);
  const auto known = std::ranges::find(runs_, label.id, [](const Opened& o) { return o.run->label().id; });
  if (known == runs_.end()) return runs_.emplace_back(fresh).run;
  if (known->modified != modified || known->run->status().state == RunState::kFailed) {
    replaced = std::exchange(*known, fresh);
  }
  return known->run;
}

void Workbench::close(const std::string& id) {
  const std::shared_ptr<ServedRun> run = find(id);
  const bool deletes = run->label().uploaded && !run->label().recording && !run->label().clock_mhz;
  if (deletes) remove_upload(uploads_folder_, id);
  std::vector<std::shared_ptr<ServedRun>> closed = runs();  // Outlives the lock.
  std::erase_if(closed, [&](const auto& one) { return deletes ? one->label().path != run->label().path : one != run; });
  for (const std::shared_ptr<ServedRun>& one : closed) one->cancel();
  const std::lock_guard lock(mutex_);
  std::erase_if(runs_, [&](const Opened& opened) { return std::ranges::count(closed, opened.run) > 0; });
}

Workbench::Arrival& Workbench::arrival(const std::string& id) {
  const auto found = arrivals_.find(id);
  if (found == arrivals_.end()) throw HttpError(404, "There is no such upload. It may have failed or been abandoned.");
  return found->second;
}

std::string Workbench::begin_upload(std::string name) {
  const std::lock_guard lock(mutex_);
  if (shutting_down_) throw Error("The server is stopping.");
  const auto upload = std::make_shared<IncomingUpload>(uploads_folder_, std::move(name));
  return arrivals_.emplace(upload->record().id, Arrival{upload}).first->first;
}

void Workbench::add_to_upload(const std::string& id, const std::string& path, const ByteStream& content) {
  std::unique_lock lock(mutex_);
  const Arrival target = arrival(id);
  lock.unlock();
  try {
    if (target.trial) throw Error("A file came after the upload was finished.");
    target.upload->add_file(path, content);
  } catch (...) {
    abandon_upload(id);
    throw;
  }
}

std::shared_ptr<ServedRun> Workbench::finish_upload(const std::string& id) {
  std::unique_lock lock(mutex_);
  if (arrival(id).trial) throw Error("The upload is being finished already.");
  arrival(id).trial = run_of_upload(arrival(id).upload->record());
  const Arrival target = arrival(id);
  lock.unlock();
  try {
    if (target.trial->label().bytes == 0) throw FileError(target.trial->label().name, "it is empty");
    target.trial->run();
    target.upload->keep();
  } catch (...) {
    abandon_upload(id);
    throw;
  }
  lock.lock();
  arrivals_.erase(id);
  return runs_.emplace_back(Opened{target.trial}).run;
}

void Workbench::abandon_upload(const std::string& id) {
  std::unique_lock lock(mutex_);
  const auto ended = arrivals_.extract(id);
  lock.unlock();
  if (ended.empty()) return;
  if (ended.mapped().trial) ended.mapped().trial->cancel();
  ended.mapped().upload->discard();
}

void Workbench::shut_down() {
  sync_progress.cancelled = true;
  std::unique_lock lock(mutex_);
  shutting_down_ = true;
  for (const Opened& opened : runs_) opened.run->cancel();
  const std::map<std::string, Arrival> unfinished = arrivals_;
  lock.unlock();
  for (const auto& each : unfinished) abandon_upload(each.first);
}

}  // namespace opscope
