#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "io/descriptor.h"

// An upload is a folder: `files/` holds what was sent, unchanged, and `upload.json` says what it is. Until it is whole,
// that record is called `incomplete` and is locked by the program that receives it.

namespace opscope {

struct KeptUpload {
  std::string id;
  std::string name;
  std::string files;  // The folder that holds them.
  int64_t bytes = 0;
  int64_t created = 0;  // Unix time in nanoseconds.
};

// Hands a file's content, piece by piece, to the function that it is given.
using ByteStream = std::function<void(const std::function<void(std::string_view)>&)>;

// An upload that is still arriving. Unless it is kept, nothing of it outlives this object. Methods throw Error.
class IncomingUpload {
 public:
  IncomingUpload(const std::string& uploads_folder, std::string name);
  IncomingUpload(const IncomingUpload&) = delete;
  IncomingUpload& operator=(const IncomingUpload&) = delete;
  ~IncomingUpload() { discard(); }

  KeptUpload record() const;
  // `path` must stay inside the upload, and be new to it.
  void add_file(const std::string& path, const ByteStream& content);
  void keep();
  void discard();

 private:
  std::shared_ptr<Descriptor> create_file(const std::string& path);
  void require_open() const;

  KeptUpload record_;
  std::string folder_;
  std::shared_ptr<Descriptor> lock_;
  std::atomic<int64_t> bytes_ = 0;
  std::atomic<int> files_arriving_ = 0;
  std::mutex mutex_;
  std::atomic<bool> ended_ = false;
};

// Oldest first. Uploads in a format that this version does not know are left alone, and named in `skipped`.
std::vector<KeptUpload> list_uploads(const std::string& uploads_folder, std::vector<std::string>& skipped);

// Deletes what a program that was killed left half received or half removed.
void sweep_uploads(const std::string& uploads_folder);

void remove_upload(const std::string& uploads_folder, const std::string& id);

}  // namespace opscope
