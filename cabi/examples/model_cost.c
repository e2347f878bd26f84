/* Prints a model's summary as JSON, and then its costliest op types.
 *
 * usage: model_cost MODEL [--batch=N ...]
 */
#include <stdio.h>
#include <tfprof.h>

/* Prints what a call has to say, and returns whether it succeeded. */
static int show(tfprof_status status, tfprof_result *result) {
  if (result->data.size) fwrite(result->data.data, 1, result->data.size, stdout);
  fputs(result->warnings, stderr);
  if (status != TFPROF_OK) fprintf(stderr, "%s\n", result->error);
  tfprof_free(result);
  return status == TFPROF_OK;
}

static int report(tfprof_handle model, const char *const args[]) {
  tfprof_result *result;
  tfprof_status status = tfprof_report(model, args, &result);
  return show(status, result) && puts("") >= 0;
}

int main(int argc, char *argv[]) {
  const char *const summary[] = {"summary", "--json", NULL};
  const char *const top[] = {"top", "--by=op", "--limit=5", NULL};
  tfprof_handle model;
  tfprof_result *result;
  if (argc < 2) {
    fputs("usage: model_cost MODEL [--batch=N ...]\n", stderr);
    return 2;
  }
  tfprof_status status = tfprof_open((const char *const *)argv + 1, &model, &result);
  if (!show(status, result)) return 1;
  int done = report(model, summary) && report(model, top);
  tfprof_close(model, NULL);
  return done ? 0 : 1;
}
