#pragma once

#include <memory>

#include "server/http.h"

namespace opscope {

// Speaks HTTP on a socket, and hands each request to a function on one of its own threads.
class Listener {
 public:
  explicit Listener(std::function<HttpResponse(const HttpRequest&)> answer);
  ~Listener();

  // The port that it got, which is any free one for 0. Nothing, with errno set, if it cannot be had.
  std::optional<int> bind(const std::string& host, int port);
  // Returns only if the socket fails.
  void serve();

 private:
  class Socket;
  std::unique_ptr<Socket> socket_;
};

}  // namespace opscope
