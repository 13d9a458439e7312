#include <gmock/gmock.h>

#include <filesystem>

#include "client.h"
#include "load/find_runs.h"

namespace opscope::test {
namespace {

std::string one_kernel() { return trace_of({kernel_event("gemm", 0, 3)}); }

std::string begin_upload(Client& client, const std::string& name = "job") {
  return "uploads/" + client.call("POST", "uploads", R"({"name": ")" + name + R"("})")["id"].text;
}

std::string listed_runs(Client& client) { return members(client.get("runs")["runs"], {"name", "state"}); }

TEST(Runs, KeepTheirIdsAndTheirFiles) {
  Client client;
  const std::string path = client.inputs.write("a.json", one_kernel()), run = client.open_path(path);
  EXPECT_EQ(client.open_path(client.inputs.path() + "/./a.json"), run);
  client.restart();
  EXPECT_THAT(client.failure("GET", run), testing::StartsWith("404: This run is not open"));
  EXPECT_EQ(client.open_path(path), run);
  client.call("DELETE", run);
  EXPECT_EQ(listed_runs(client), "");
  EXPECT_EQ(read_text(path), one_kernel());
  EXPECT_TRUE(std::filesystem::is_empty(client.data.path()));
}

TEST(Runs, AnUnreadableOneSaysWhyAndCanBeOpenedAgain) {
  Client client;
  const std::string path = client.inputs.write("a.json", ""), run = client.open_path(path);
  EXPECT_EQ(client.failure("GET", run), "400: " + path + ": the file is empty");
  EXPECT_EQ(listed_runs(client), "a.json,failed");
  client.inputs.write("a.json", one_kernel());
  EXPECT_EQ(client.get(client.open_path(path))["state"].text, "ready");
  EXPECT_THAT(client.failure("POST", "runs", R"({"path": ")" + path + R"(.gone"})"),
              testing::HasSubstr("No such file"));
  EXPECT_EQ(client.failure("POST", "runs", R"({"path": "-"})"), "400: -: it is neither a file nor a folder");
  EXPECT_THAT(client.failure("POST", "runs", "[1"), testing::StartsWith("400: The body must be JSON"));
}

TEST(Runs, AreFoundAtEveryDepthOfALogFolder) {
  const TempFolder logs;
  const std::string own = logs.write("own.json", one_kernel());
  for (const char* name : {"run10/a.json", "run2/deep/a.json", "run2/deep/b.json"}) logs.write(name, one_kernel());
  logs.write("notes/readme.txt", "no profile");
  const std::vector<FoundRun> runs = find_runs(logs.path() + "/");
  ASSERT_EQ(runs.size(), 3);
  EXPECT_THAT(runs[0].paths, testing::ElementsAre(own));
  EXPECT_THAT(runs[1].paths, testing::ElementsAre(logs.path() + "/run2/deep"));
  EXPECT_EQ(runs[2].place, logs.path() + "/run10");
}

TEST(Uploads, AreKeptUnchangedListedAfterARestartAndRemovable) {
  Client client;
  const std::string upload = begin_upload(client);
  client.call("PUT", upload + "/files?path=job/rank 0/trace.json", one_kernel());
  EXPECT_EQ(listed_runs(client), "");
  const Json kept = client.call("POST", upload + "/finish");
  EXPECT_EQ(kept["bytes"].integer(), one_kernel().size());
  EXPECT_EQ(read_text(kept["path"].text + "/job/rank 0/trace.json"), one_kernel());
  client.restart();
  EXPECT_EQ(listed_runs(client), "job,closed");
  const std::string run = "runs/" + kept["id"].text;
  EXPECT_EQ(members(client.get(run)["profiles"], {"file"}), "job/rank 0/trace.json");
  client.call("DELETE", run);
  EXPECT_TRUE(std::filesystem::is_empty(client.uploads_folder()));
}

TEST(Uploads, CannotLeaveTheirFolder) {
  Client client;
  for (const std::string& path : {std::string("../../../out"), std::string("a/../../b"), client.inputs.path() + "/out",
                                  std::string(""), std::string("a\0b", 3), std::string(2000, 'a')}) {
    const std::string put = begin_upload(client) + "/files?path=";
    EXPECT_THAT(client.failure("PUT", put + path, "x"), testing::HasSubstr("must be relative"));
    EXPECT_TRUE(std::filesystem::is_empty(client.uploads_folder()));
  }
  EXPECT_TRUE(std::filesystem::is_empty(client.inputs.path()));
  EXPECT_FALSE(std::filesystem::exists(client.data.path() + "/out"));
}

TEST(Uploads, ThatFailLeaveNothingBehind) {
  Client client;
  const auto with_a_file = [&](const std::string& content) {
    std::string upload = begin_upload(client);
    client.call("PUT", upload + "/files?path=notes.txt", content);
    return upload;
  };
  EXPECT_THAT(client.failure("POST", with_a_file("hello") + "/finish"),
              testing::StartsWith("400: notes.txt: not a profile"));
  EXPECT_EQ(client.failure("POST", begin_upload(client) + "/finish"), "400: job: it is empty");
  EXPECT_THAT(client.failure("PUT", with_a_file("a") + "/files?path=notes.txt", "b"),
              testing::HasSubstr("File exists"));
  client.call("DELETE", with_a_file(one_kernel()));
  HttpRequest cut_short = client.request("PUT", with_a_file(one_kernel()) + "/files?path=b.json");
  cut_short.body = [](const auto& receive) {
    receive("{");
    throw Error("cut short");
  };
  EXPECT_EQ(client.send(cut_short).status, 400);
  with_a_file(one_kernel());
  client.workbench->shut_down();
  EXPECT_TRUE(std::filesystem::is_empty(client.uploads_folder()));
  EXPECT_EQ(listed_runs(client), "");
}

TEST(Uploads, OfAnotherServerOrANewerVersionAreLeftAlone) {
  Client client;
  const std::string upload = begin_upload(client);
  client.call("PUT", upload + "/files?path=a.json", one_kernel());
  const std::string newer = client.data.write("uploads/newer/upload.json", R"({"format": 2, "name": "x"})");
  const std::string left_by_a_crash = client.data.write("uploads/crashed/incomplete", "");
  const Workbench second(client.uploads_folder());
  EXPECT_THAT(second.runs(), testing::IsEmpty());
  EXPECT_THAT(second.skipped_uploads(), testing::ElementsAre(client.uploads_folder() + "/newer"));
  EXPECT_TRUE(std::filesystem::exists(newer));
  EXPECT_FALSE(std::filesystem::exists(std::filesystem::path(left_by_a_crash).parent_path()));
  EXPECT_EQ(client.call("POST", upload + "/finish")["state"].text, "ready");
}

int status_for(Client& client, const std::string& host, const std::optional<std::string>& origin = std::nullopt) {
  HttpRequest request = client.request("GET", "runs");
  request.host = host;
  request.origin = origin;
  return client.send(request).status;
}

TEST(Guard, WantsTheWholeToken) {
  Client client;
  for (const std::string& token : {std::string(), client.access.token + "x", client.access.token.substr(0, 5)}) {
    HttpRequest request = client.request("POST", "uploads?token=" + token, R"({"name": "x"})");
    request.token = token;
    EXPECT_EQ(client.send(request).status, 401);
  }
  EXPECT_TRUE(std::filesystem::is_empty(client.data.path()));
  HttpRequest by_parameter = client.request("GET", "runs?token=" + client.access.token);
  by_parameter.token.clear();
  EXPECT_EQ(client.send(by_parameter).status, 200);
}

TEST(Guard, AnswersToItsOwnNamesOnAnyPort) {
  Client client;
  for (const char* host : {"localhost:9000", "LOCALHOST", "127.0.0.1:1", "[::1]:8765"}) {
    EXPECT_EQ(status_for(client, host), 200) << host;
  }
  for (const char* host : {"", "other.test", "127.0.0.1.other.test", "localhost.other.test:8765", "192.0.2.1"}) {
    EXPECT_EQ(status_for(client, host), 403) << host;
  }
  client.access.bound_host = "0.0.0.0";
  EXPECT_EQ(status_for(client, "192.0.2.1:8765"), 200);
  EXPECT_EQ(status_for(client, machine_name()), 200);
  EXPECT_EQ(status_for(client, "other.test"), 403);
}

TEST(Guard, RefusesPagesOfOtherSitesButAProxys) {
  Client client;
  EXPECT_EQ(status_for(client, "localhost:9000", "http://localhost:9000"), 200);
  for (const char* origin : {"http://localhost:3000", "https://proxy.test", "null", ""}) {
    EXPECT_EQ(status_for(client, "localhost:9000", origin), 403) << origin;
  }
  client.access.allowed_hosts = {"Proxy.test"};
  EXPECT_EQ(status_for(client, "localhost:9000", "https://proxy.test"), 200);
  EXPECT_EQ(status_for(client, "proxy.test"), 200);
}

}  // namespace
}  // namespace opscope::test
