#pragma once

#include "server/call.h"

// What answers each route of docs/reference/http-api.md; router.cpp lists them.

namespace opscope {

// The members that describe a run in a list.
void write_run(JsonWriter& out, const ServedRun& served);

HttpResponse get_runs(const Call& call);
HttpResponse post_run(const Call& call);
HttpResponse post_recording(const Call& call);
HttpResponse post_clock(const Call& call);
HttpResponse delete_run(const Call& call);
HttpResponse get_run(const Call& call);

HttpResponse get_examples(const Call& call);

HttpResponse post_upload(const Call& call);
HttpResponse put_upload_file(const Call& call);
HttpResponse post_upload_finish(const Call& call);
HttpResponse delete_upload(const Call& call);

HttpResponse get_connections(const Call& call);
HttpResponse post_connection(const Call& call);
HttpResponse delete_connection(const Call& call);
HttpResponse get_remote_runs(const Call& call);
HttpResponse post_sync(const Call& call);
HttpResponse get_sync(const Call& call);

HttpResponse get_views(const Call& call);
HttpResponse get_view(const Call& call);
HttpResponse get_view_table(const Call& call);
HttpResponse get_view_chart(const Call& call);
HttpResponse get_view_file(const Call& call);
HttpResponse get_run_report(const Call& call);
HttpResponse get_run_export(const Call& call);

HttpResponse get_timeline(const Call& call);
HttpResponse get_timeline_launches(const Call& call);
HttpResponse get_timeline_window(const Call& call);
HttpResponse get_timeline_totals(const Call& call);
HttpResponse get_timeline_span(const Call& call);
HttpResponse get_timeline_search(const Call& call);
HttpResponse get_flame(const Call& call);

HttpResponse get_memory_stacked(const Call& call);
HttpResponse get_memory_segments(const Call& call);
HttpResponse get_memory_block(const Call& call);

HttpResponse get_sql_schema(const Call& call);
HttpResponse post_sql(const Call& call);

}  // namespace opscope
