/* Checks of tfprof.h. Usage: abi_test CHECK, in a folder that holds the tiny model. */
#include "check.h"

#include <errno.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

/* Checks the status and message of a call whose last argument is `&result`. */
#define EXPECT(call, status, words)                    \
  do {                                                 \
    tfprof_result *result = NULL;                      \
    CHECK((call) == (status));                         \
    CHECK(strstr(result->error, words));               \
    CHECK((!*result->error) == ((status) == TFPROF_OK)); \
    CHECK(result->warnings);                           \
    tfprof_free(result);                               \
  } while (0)

enum { THREADS = 8, STEPS = 25 };

static int equal(tfprof_bytes a, tfprof_bytes b) {
  return a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

static void eight_functions(void) {
  tfprof_result *result;
  double coverage;
  CHECK(PrintModelAnalysis(graph, run, op_log, "scope", options, &result) == TFPROF_OK);
  check_scope_view(result);
  EXPECT(Profile("scope", options, &result), TFPROF_BAD_HANDLE, "NewProfiler");
  EXPECT(NewProfiler(graph, op_log, &result), TFPROF_OK, "");
  CHECK(AddStep(0, none, run, none, &coverage, NULL) == TFPROF_OK);
  CHECK(coverage > 0.66 && coverage < 0.67);
  CHECK(WriteProfile("saved", NULL) == TFPROF_OK);
  CHECK(SerializeToString(&result) == TFPROF_OK);
  DeleteProfiler();
  CHECK(equal(result->data, read_file("saved")));
  tfprof_free(result);
  EXPECT(SerializeToString(&result), TFPROF_BAD_HANDLE, "NewProfiler");
  CHECK(ProfilerFromFile("saved", NULL) == TFPROF_OK);
  CHECK(Profile("scope", options, &result) == TFPROF_OK);
  check_scope_view(result);
}

static void stale_handles(void) {
  tfprof_handle closed = start();
  EXPECT(tfprof_close(closed, &result), TFPROF_OK, "");
  tfprof_handle open = start();
  tfprof_handle stale[] = {closed, 0, open + 1};
  for (int i = 0; i < 3; i++) {
    double coverage = 1;
    EXPECT(tfprof_close(stale[i], &result), TFPROF_BAD_HANDLE, "closed");
    EXPECT(tfprof_profiler_query(stale[i], "op", options, &result), TFPROF_BAD_HANDLE, "closed");
    CHECK(tfprof_profiler_add_step(stale[i], 0, none, run, none, &coverage, NULL) == TFPROF_BAD_HANDLE);
    CHECK(coverage == 0);
  }
  check_answers(open);
}

static void null_arguments(void) {
  tfprof_handle profiler = start(), other = 1;
  tfprof_bytes null = {NULL, 5}, negative = {"", (size_t)-1}, dangling = {(void *)1, 0};
  EXPECT(tfprof_profiler_new(graph, op_log, NULL, &result), TFPROF_INVALID, "NULL");
  EXPECT(tfprof_profiler_new(null, op_log, &other, &result), TFPROF_INVALID, "NULL");
  CHECK(other == 0);
  EXPECT(tfprof_profiler_new(negative, op_log, &other, &result), TFPROF_INVALID, "negative");
  EXPECT(tfprof_profiler_read_file(NULL, &other, &result), TFPROF_INVALID, "NULL");
  EXPECT(tfprof_profiler_query(profiler, NULL, options, &result), TFPROF_INVALID, "NULL");
  EXPECT(tfprof_profiler_write(profiler, NULL, NULL, &result), TFPROF_INVALID, "NULL");
  EXPECT(tfprof_profiler_write_file(profiler, NULL, &result), TFPROF_INVALID, "NULL");
  CHECK(tfprof_profiler_add_step(profiler, 0, dangling, run, none, NULL, NULL) == TFPROF_OK);
  tfprof_free(NULL);
  check_answers(profiler);
}

static void bad_input(void) {
  tfprof_handle profiler = start(), other;
  EXPECT(tfprof_profiler_new(corrupt, none, &other, &result), TFPROF_INVALID, "");
  EXPECT(tfprof_profiler_add_step(profiler, 0, none, corrupt, none, NULL, &result), TFPROF_INVALID, "");
  EXPECT(tfprof_profiler_query(profiler, "scopes", options, &result), TFPROF_REFUSED, "scopes");
  EXPECT(tfprof_profiler_write_file(profiler, "no/folder", &result), TFPROF_IO, "no/folder");
  tfprof_result *result;
  CHECK(tfprof_profiler_read_file("missing", &other, &result) == TFPROF_IO);
  CHECK(result->error_number == ENOENT);
  tfprof_free(result);
  check_answers(profiler);
}

static int write_to_file(void *file, const void *data, size_t size) {
  return fwrite(data, 1, size, file) == size ? 0 : errno;
}

static int fail_with(void *error_number, const void *data, size_t size) {
  return data && size ? (int)(intptr_t)error_number : 0;
}

static void write_callback(void) {
  tfprof_handle profiler = start(), copy;
  tfprof_result *result;
  CHECK(tfprof_profiler_write(profiler, fail_with, (void *)ENOSPC, &result) == TFPROF_IO);
  CHECK(result->error_number == ENOSPC);
  tfprof_free(result);
  FILE *file = fopen("streamed", "wb");
  CHECK(tfprof_profiler_write(profiler, write_to_file, file, NULL) == TFPROF_OK);
  fclose(file);
  CHECK(tfprof_profiler_read_file("streamed", &copy, NULL) == TFPROF_OK);
  check_answers(copy);
}

static void input_is_only_borrowed(void) {
  tfprof_handle profiler = start();
  CHECK(tfprof_profiler_add_step(profiler, 0, graph, run, op_log, NULL, NULL) == TFPROF_OK);
  CHECK(tfprof_profiler_write_file(profiler, "before", NULL) == TFPROF_OK);
  memset((void *)graph.data, 0, graph.size);
  memset((void *)run.data, 0, run.size);
  memset((void *)op_log.data, 0, op_log.size);
  CHECK(tfprof_profiler_write_file(profiler, "after", NULL) == TFPROF_OK);
  CHECK(equal(read_file("before"), read_file("after")));
  check_answers(profiler);
}

static void results_outlive_collections(void) {
  tfprof_result *kept;
  CHECK(PrintModelAnalysis(graph, run, op_log, "scope", options, &kept) == TFPROF_OK);
  for (int i = 0; i < 5000; i++) PrintModelAnalysis(graph, run, op_log, "op", options, NULL);
  check_scope_view(kept);
}

static tfprof_handle shared;

static void *add_and_query(void *index) {
  for (int64_t step = (intptr_t)index; step < THREADS * STEPS; step += THREADS) {
    tfprof_handle own = start();
    CHECK(tfprof_profiler_add_step(shared, step, graph, run, op_log, NULL, NULL) == TFPROF_OK);
    check_answers(shared);
    check_answers(own);
    CHECK(tfprof_close(own, NULL) == TFPROF_OK);
  }
  return NULL;
}

/* Leaves the profile in "threads", where the caller counts its steps. */
static void threads(void) {
  pthread_t workers[THREADS];
  shared = start();
  for (intptr_t i = 0; i < THREADS; i++) pthread_create(&workers[i], NULL, add_and_query, (void *)i);
  for (int i = 0; i < THREADS; i++) pthread_join(workers[i], NULL);
  CHECK(tfprof_profiler_write_file(shared, "threads", NULL) == TFPROF_OK);
}

static void forked_child(void) {
  tfprof_handle profiler = start(), other;
  tfprof_result *inherited;
  CHECK(tfprof_profiler_query(profiler, "scope", options, &inherited) == TFPROF_OK);
  pid_t child = fork();
  if (child == 0) {
    alarm(20);
    EXPECT(tfprof_profiler_query(profiler, "op", options, &result), TFPROF_FORKED, "fork");
    EXPECT(tfprof_profiler_new(graph, op_log, &other, &result), TFPROF_FORKED, "fork");
    DeleteProfiler();
    check_scope_view(inherited);
    _exit(0);
  }
  int status;
  CHECK(waitpid(child, &status, 0) == child && status == 0);
  check_answers(profiler);
}

static void closed_stdout(void) {
  int ends[2];
  CHECK(pipe(ends) == 0 && close(ends[0]) == 0 && dup2(ends[1], STDOUT_FILENO) >= 0);
  check_answers(start());
}

#define NAMED(check) {#check, check}

static const struct {
  const char *name;
  void (*run)(void);
} checks[] = {
    NAMED(eight_functions), NAMED(stale_handles),  NAMED(null_arguments),
    NAMED(bad_input),       NAMED(write_callback), NAMED(input_is_only_borrowed),
    NAMED(threads),         NAMED(forked_child),   NAMED(results_outlive_collections),
    NAMED(closed_stdout),
};

int main(int argc, char *argv[]) {
  CHECK(argc == 2);
  read_model();
  for (size_t i = 0; i < sizeof checks / sizeof *checks; i++) {
    if (strcmp(checks[i].name, argv[1]) == 0) {
      checks[i].run();
      return 0;
    }
  }
  return 2;
}
