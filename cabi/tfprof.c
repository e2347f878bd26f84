/* The functions of tfprof.h. Each packs its arguments into a request. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "dispatch.h"

/* build.sh passes the version in core/version.go. */
#ifndef TFPROF_VERSION
#define TFPROF_VERSION "unknown"
#endif

#define INPUTS(...)                        \
  .inputs = (tfprof_bytes[]){__VA_ARGS__}, \
  .input_count = sizeof((tfprof_bytes[]){__VA_ARGS__}) / sizeof(tfprof_bytes)

/* A NULL string becomes NULL with a size, which the dispatcher refuses. */
static tfprof_bytes text(const char *string) {
  return (tfprof_bytes){string, string ? strlen(string) : 1};
}

static tfprof_status deliver(tfprof_reply *reply, tfprof_result **result) {
  tfprof_status status = reply->status;
  if (result) {
    *result = &reply->result;
  } else {
    tfprof_free(&reply->result);
  }
  return status;
}

static tfprof_status call(tfprof_request request, tfprof_result **result) {
  return deliver(tfprof_private_call(&request), result);
}

static tfprof_status call_for_number(tfprof_request request, double *number,
                                     tfprof_result **result) {
  tfprof_reply *reply = tfprof_private_call(&request);
  if (number) *number = reply->number;
  return deliver(reply, result);
}

static tfprof_status call_for_handle(tfprof_request request,
                                     tfprof_handle *handle,
                                     tfprof_result **result) {
  if (!handle) return call((tfprof_request){"refuse_null_handle"}, result);
  tfprof_reply *reply = tfprof_private_call(&request);
  *handle = reply->handle;
  return deliver(reply, result);
}

const char *tfprof_version(void) { return TFPROF_VERSION; }

tfprof_status tfprof_close(tfprof_handle handle, tfprof_result **result) {
  return call((tfprof_request){"close", handle}, result);
}

/* Gives a request the strings as its inputs. Free those after the call. If
 * there is no memory for them, it becomes a request that says so. */
static void *add_words(tfprof_request *request, const char *const words[],
                       size_t count) {
  tfprof_bytes *inputs = calloc(count + 1, sizeof *inputs);
  if (!inputs) {
    *request = (tfprof_request){"refuse_without_memory"};
    return NULL;
  }
  for (size_t i = 0; i < count; i++) inputs[i] = text(words[i]);
  request->inputs = inputs;
  request->input_count = count;
  return inputs;
}

static size_t count_words(const char *const words[]) {
  size_t count = 0;
  while (words && words[count]) count++;
  return count;
}

tfprof_status tfprof_open(const char *const args[], tfprof_handle *input,
                          tfprof_result **result) {
  tfprof_request request = {"input.open"};
  void *words = add_words(&request, args, count_words(args));
  tfprof_status status = call_for_handle(request, input, result);
  free(words);
  return status;
}

tfprof_status tfprof_report(tfprof_handle input, const char *const args[],
                            tfprof_result **result) {
  return tfprof_compare(0, input, args, result);
}

tfprof_status tfprof_compare(tfprof_handle baseline, tfprof_handle input,
                             const char *const args[], tfprof_result **result) {
  tfprof_request request = {"input.report", input, (int64_t)baseline};
  void *words = add_words(&request, args, count_words(args));
  tfprof_status status = call(request, result);
  free(words);
  return status;
}

int tfprof_main(int argc, char *const argv[]) {
  size_t count = argv && argc > 1 ? (size_t)argc - 1 : 0;
  tfprof_request request = {"main"};
  void *arguments =
      add_words(&request, count ? (const char *const *)argv + 1 : NULL, count);
  tfprof_result *result;
  double exit_status;
  if (call_for_number(request, &exit_status, &result) != TFPROF_OK) {
    fprintf(stderr, "tfprof: %s\n", result->error);
    exit_status = 1;
  }
  tfprof_free(result);
  free(arguments);
  return (int)exit_status;
}

tfprof_status tfprof_profiler_new(tfprof_bytes graph, tfprof_bytes op_log,
                                  tfprof_handle *profiler,
                                  tfprof_result **result) {
  tfprof_request request = {"profiler.new", INPUTS(graph, op_log)};
  return call_for_handle(request, profiler, result);
}

tfprof_status tfprof_profiler_read_file(const char *path,
                                        tfprof_handle *profiler,
                                        tfprof_result **result) {
  tfprof_request request = {"profiler.read_file", INPUTS(text(path))};
  return call_for_handle(request, profiler, result);
}

tfprof_status tfprof_profiler_add_step(tfprof_handle profiler, int64_t step,
                                       tfprof_bytes graph,
                                       tfprof_bytes run_meta,
                                       tfprof_bytes op_log, double *coverage,
                                       tfprof_result **result) {
  tfprof_request request = {"profiler.add_step", profiler, step,
                            INPUTS(graph, run_meta, op_log)};
  return call_for_number(request, coverage, result);
}

tfprof_status tfprof_profiler_query(tfprof_handle profiler, const char *command,
                                    tfprof_bytes options,
                                    tfprof_result **result) {
  tfprof_request request = {"profiler.query", profiler,
                            INPUTS(text(command), options)};
  return call(request, result);
}

tfprof_status tfprof_profiler_write(tfprof_handle profiler,
                                    tfprof_write_fn write, void *context,
                                    tfprof_result **result) {
  tfprof_request request = {"profiler.write", profiler, .write = write,
                            .write_context = context};
  return call(request, result);
}

tfprof_status tfprof_profiler_write_file(tfprof_handle profiler,
                                         const char *path,
                                         tfprof_result **result) {
  tfprof_request request = {"profiler.write_file", profiler, INPUTS(text(path))};
  return call(request, result);
}

tfprof_status tfprof_server_start(const char *address, int64_t max_bytes,
                                  tfprof_handle *server,
                                  tfprof_result **result) {
  tfprof_request request = {"server.start", .number = max_bytes, INPUTS(text(address))};
  return call_for_handle(request, server, result);
}

tfprof_status tfprof_recording_start(int64_t max_bytes,
                                     tfprof_handle *recording,
                                     tfprof_result **result) {
  tfprof_request request = {"recording.start", .number = max_bytes, INPUTS(text("{}"))};
  return call_for_handle(request, recording, result);
}

tfprof_status tfprof_recording_save(tfprof_handle recording, const char *logdir,
                                    tfprof_result **result) {
  return call((tfprof_request){"recording.save", recording, INPUTS(text(logdir))}, result);
}

tfprof_status PrintModelAnalysis(tfprof_bytes graph, tfprof_bytes run_meta,
                                 tfprof_bytes op_log, const char *command,
                                 tfprof_bytes options, tfprof_result **result) {
  tfprof_request request = {
      "query_once", INPUTS(graph, run_meta, op_log, text(command), options)};
  return call(request, result);
}

tfprof_status NewProfiler(tfprof_bytes graph, tfprof_bytes op_log,
                          tfprof_result **result) {
  return call((tfprof_request){"live.new", INPUTS(graph, op_log)}, result);
}

tfprof_status ProfilerFromFile(const char *path, tfprof_result **result) {
  return call((tfprof_request){"live.read_file", INPUTS(text(path))}, result);
}

void DeleteProfiler(void) { call((tfprof_request){"live.delete"}, NULL); }

tfprof_status AddStep(int64_t step, tfprof_bytes graph, tfprof_bytes run_meta,
                      tfprof_bytes op_log, double *coverage,
                      tfprof_result **result) {
  return tfprof_profiler_add_step(TFPROF_LIVE_PROFILER, step, graph, run_meta,
                                  op_log, coverage, result);
}

tfprof_status Profile(const char *command, tfprof_bytes options,
                      tfprof_result **result) {
  return tfprof_profiler_query(TFPROF_LIVE_PROFILER, command, options, result);
}

tfprof_status SerializeToString(tfprof_result **result) {
  return call((tfprof_request){"profiler.serialize", TFPROF_LIVE_PROFILER}, result);
}

tfprof_status WriteProfile(const char *path, tfprof_result **result) {
  return tfprof_profiler_write_file(TFPROF_LIVE_PROFILER, path, result);
}
