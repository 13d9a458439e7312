#include "server/router.h"

#include <fmt/core.h>

#include <array>

#include "base/text.h"
#include "server/routes.h"
#include "server/web_files.h"

namespace opscope {
namespace {

constexpr std::string_view kApiPrefix = "/api/v1/";
constexpr size_t kLongestBody = 1 << 20;

struct Route {
  std::string_view method;
  std::string_view pattern;
  HttpResponse (*answer)(const Call&);
};

constexpr std::array kRoutes = {
    Route{"GET", "runs", get_runs},
    Route{"POST", "runs", post_run},
    Route{"DELETE", "runs/*", delete_run},
    Route{"GET", "runs/*", get_run},
    Route{"POST", "runs/*/recordings/*", post_recording},
    Route{"POST", "runs/*/clocks/*", post_clock},
    Route{"GET", "runs/*/report", get_run_report},
    Route{"GET", "runs/*/export", get_run_export},
    Route{"GET", "examples", get_examples},
    Route{"POST", "uploads", post_upload},
    Route{"PUT", "uploads/*/files", put_upload_file},
    Route{"POST", "uploads/*/finish", post_upload_finish},
    Route{"DELETE", "uploads/*", delete_upload},
    Route{"GET", "connections", get_connections},
    Route{"POST", "connections", post_connection},
    Route{"DELETE", "connections", delete_connection},
    Route{"DELETE", "connections/*", delete_connection},
    Route{"GET", "connections/*/runs", get_remote_runs},
    Route{"POST", "connections/*/sync", post_sync},
    Route{"GET", "sync", get_sync},
    Route{"GET", "views", get_views},
    Route{"GET", "runs/*/views/*", get_view},
    Route{"GET", "runs/*/views/*/tables/*", get_view_table},
    Route{"GET", "runs/*/views/*/charts/*", get_view_chart},
    Route{"GET", "runs/*/views/*/files/*", get_view_file},
    Route{"GET", "runs/*/timeline", get_timeline},
    Route{"GET", "runs/*/timeline/window", get_timeline_window},
    Route{"GET", "runs/*/timeline/launches", get_timeline_launches},
    Route{"GET", "runs/*/timeline/totals", get_timeline_totals},
    Route{"GET", "runs/*/timeline/spans/*", get_timeline_span},
    Route{"GET", "runs/*/timeline/search", get_timeline_search},
    Route{"GET", "runs/*/flame", get_flame},
    Route{"GET", "runs/*/memory/stacked", get_memory_stacked},
    Route{"GET", "runs/*/memory/segments", get_memory_segments},
    Route{"GET", "runs/*/memory/blocks/*", get_memory_block},
    Route{"GET", "runs/*/sql/schema", get_sql_schema},
    Route{"POST", "runs/*/sql", post_sql},
};

std::optional<std::vector<std::string>> captures_of(std::string_view pattern, std::string_view path) {
  const std::vector<std::string_view> wanted = split(pattern, '/'), given = split(path, '/');
  if (wanted.size() != given.size()) return std::nullopt;
  std::vector<std::string> captures;
  for (size_t part = 0; part < wanted.size(); ++part) {
    if (wanted[part] == "*") captures.emplace_back(given[part]);
    if (wanted[part] != "*" && wanted[part] != given[part]) return std::nullopt;
  }
  return captures;
}

std::string whole_body(const HttpRequest& request) {
  std::string body;
  if (request.method != "POST" || !request.body) return body;
  request.body([&](std::string_view piece) {
    if ((body += piece).size() > kLongestBody) throw HttpError(413, "The request's body is over the limit of 1 MiB.");
  });
  return body;
}

HttpResponse route(Workbench& workbench, const HttpRequest& request) {
  for (const Route& candidate : kRoutes) {
    if (candidate.method != request.method || !request.path.starts_with(kApiPrefix)) continue;
    const auto captures = captures_of(candidate.pattern, std::string_view(request.path).substr(kApiPrefix.size()));
    if (!captures) continue;
    Call call{workbench, request, *captures};
    if (candidate.pattern.starts_with("runs/*")) call.served = workbench.find(captures->front());
    call.body = whole_body(request);
    return candidate.answer(call);
  }
  throw HttpError(404, fmt::format("There is no route {} {}", request.method, request.path));
}

HttpResponse web_file(std::string_view path) {
  static constexpr std::array<std::pair<std::string_view, const char*>, 4> kMediaTypes = {{
      {".html", "text/html; charset=utf-8"},
      {".js", "text/javascript; charset=utf-8"},
      {".css", "text/css; charset=utf-8"},
      {".svg", "image/svg+xml"},
  }};
  for (const WebFile& file : web_files()) {
    if (file.path != (path == "/" ? "/index.html" : path)) continue;
    // The names under assets/ hold a hash of their content.
    HttpResponse response{200, std::string(file.content), "application/octet-stream", "", path.starts_with("/assets/")};
    for (const auto& [extension, media_type] : kMediaTypes) {
      if (file.path.ends_with(extension)) response.media_type = media_type;
    }
    return response;
  }
  throw HttpError(404, web_files().empty() ? "This opscope was built without its web app; build it with scripts/build."
                                           : "There is no such page.");
}

// The web app's relative addresses work only below a path that ends in a slash.
HttpResponse redirect_to_folder(const Access& access, const HttpRequest& request) {
  const std::string query = has_token(access, request) ? "?token=" + access.token : "";
  return {.status = 302, .location = access.path_prefix + '/' + query};
}

}  // namespace

HttpResponse respond(Workbench& workbench, const Access& access, HttpRequest request) try {
  check_host_and_origin(access, request);
  if (request.path == access.path_prefix) return redirect_to_folder(access, request);
  if (request.path.starts_with(access.path_prefix + '/')) request.path.erase(0, access.path_prefix.size());
  if (request.method == "GET" && !request.path.starts_with("/api/")) return web_file(request.path);
  if (!has_token(access, request)) {
    throw HttpError(401, "The token is missing or wrong. Use the whole address that opscope printed.");
  }
  return route(workbench, request);
} catch (const HttpError& error) {
  return failure_reply(error.status, error.what());
} catch (const Error& error) {
  return failure_reply(400, error.what());
} catch (const std::bad_alloc&) {
  return failure_reply(500, "The server ran out of memory. Close a run, or select fewer ranks.");
} catch (const std::exception& error) {
  return failure_reply(500, fmt::format("Internal error: {}", error.what()));
}

}  // namespace opscope
