/* What the checks of tfprof.h share. They run in a folder that holds the tiny model. */
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tfprof.h>

#define CHECK(condition) \
  ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))

static tfprof_bytes graph, run, op_log, options;
static const tfprof_bytes none = {NULL, 0}, corrupt = {"\xff\xff\xff", 3};

static tfprof_bytes read_file(const char *path) {
  FILE *file = fopen(path, "rb");
  void *data = malloc(1 << 20);
  CHECK(file && data);
  tfprof_bytes bytes = {data, fread(data, 1, 1 << 20, file)};
  fclose(file);
  return bytes;
}

static void read_model(void) {
  graph = read_file("graph.pb");
  run = read_file("run.pb");
  op_log = read_file("op_log.pb");
  options = read_file("options.pb");
}

static int contains(tfprof_bytes bytes, const char *text) {
  return bytes.size && memmem(bytes.data, bytes.size, text, strlen(text));
}

static tfprof_handle start(void) {
  tfprof_handle profiler = 0;
  CHECK(tfprof_profiler_new(graph, op_log, &profiler, NULL) == TFPROF_OK && profiler);
  return profiler;
}

static void check_scope_view(tfprof_result *result) {
  CHECK(contains(result->data, "dense/kernel"));
  CHECK(contains(result->report, "_TFProfRoot (--/12 params, --/96 flops"));
  tfprof_free(result);
}

static void check_answers(tfprof_handle profiler) {
  tfprof_result *result;
  CHECK(tfprof_profiler_query(profiler, "scope", options, &result) == TFPROF_OK);
  check_scope_view(result);
}
