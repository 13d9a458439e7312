#include "client.h"

#include "base/text.h"

namespace opscope::test {

HttpRequest Client::request(std::string_view method, std::string_view target, std::string body) const {
  const size_t query = target.find('?');
  HttpRequest made{.method = std::string(method),
                   .path = "/api/v1/" + std::string(target.substr(0, query)),
                   .host = "127.0.0.1:8765",
                   .token = access.token,
                   .body = [body = std::move(body)](const auto& receive) { receive(body); }};
  if (query == target.npos) return made;
  for (const std::string_view pair : split(target.substr(query + 1), '&')) {
    made.parameters.emplace(pair.substr(0, pair.find('=')), pair.substr(pair.find('=') + 1));
  }
  return made;
}

Json Client::call(std::string_view method, std::string_view target, std::string body) {
  const HttpResponse response = send(request(method, target, std::move(body)));
  EXPECT_EQ(response.status, 200) << target << ": " << response.body;
  const std::optional<Json> answer = Json::parse(response.body);
  EXPECT_TRUE(answer) << target << ": " << response.body;
  return answer.value_or(Json());
}

std::string Client::failure(std::string_view method, std::string_view target, std::string body) {
  const HttpResponse response = send(request(method, target, std::move(body)));
  return std::to_string(response.status) + ": " + Json::parse(response.body).value_or(Json())["error"]["message"].text;
}

std::string Client::open_path(const std::string& path) {
  return "runs/" + call("POST", "runs", R"({"path": ")" + path + R"("})")["id"].text;
}

std::string Client::open_trace(const std::vector<std::string>& events) {
  return open_path(inputs.write("trace" + std::to_string(++traces_) + ".json", trace_of(events)));
}

void Client::restart() {
  workbench.reset();
  workbench = std::make_unique<Workbench>(uploads_folder());
}

std::string members(const Json& objects, const std::vector<std::string_view>& names) {
  std::vector<std::string> lines;
  for (const Json& object : objects.items) {
    std::vector<std::string> values;
    values.reserve(names.size());
    for (const std::string_view name : names) values.push_back(object[name].text);
    lines.push_back(join(values, ","));
  }
  return join(lines, " ");
}

}  // namespace opscope::test
