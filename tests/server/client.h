#pragma once

#include "server/router.h"
#include "support/support.h"

namespace opscope::test {

// A workbench with a data folder of its own, asked without a socket.
class Client {
 public:
  // `target` is below api/v1/, with its parameters unescaped: "runs/1/flame?time=host".
  HttpRequest request(std::string_view method, std::string_view target, std::string body = "") const;
  HttpResponse send(const HttpRequest& request) { return respond(*workbench, access, request); }
  // The test fails unless the status is 200.
  Json call(std::string_view method, std::string_view target, std::string body = "");
  Json get(std::string_view target) { return call("GET", target); }
  // "400: message"
  std::string failure(std::string_view method, std::string_view target, std::string body = "");

  // Both give "runs/ID".
  std::string open_path(const std::string& path);
  std::string open_trace(const std::vector<std::string>& events);

  std::string uploads_folder() const { return data.path() + "/uploads"; }
  void restart();

  TempFolder inputs;
  TempFolder data;
  Access access{"a-token-for-the-tests"};
  std::unique_ptr<Workbench> workbench = std::make_unique<Workbench>(uploads_folder());

 private:
  int traces_ = 0;
};

// Some members of each object in an array: "a,1 b,2".
std::string members(const Json& objects, const std::vector<std::string_view>& names);

}  // namespace opscope::test
