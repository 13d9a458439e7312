#include "server/http.h"

namespace opscope {

HttpResponse json_reply(const std::function<void(JsonWriter&)>& write) {
  HttpResponse response;
  JsonWriter out(response.body);
  write(out.begin_object());
  out.end_object();
  return response;
}

HttpResponse failure_reply(int status, std::string_view message) {
  HttpResponse response =
      json_reply([&](JsonWriter& out) { out.key("error").begin_object().key("message").text(message).end_object(); });
  response.status = status;
  return response;
}

}  // namespace opscope
