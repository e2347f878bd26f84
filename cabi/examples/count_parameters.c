/* Prints the parameters of a GraphDef by name scope.
 *
 *   cc count_parameters.c $(pkg-config --cflags --libs tfprof)
 *   ./a.out graph.pbtxt
 */
#include <stdio.h>
#include <stdlib.h>
#include <tfprof.h>

/* A serialized OptionsProto; a real program would use its protobuf library. */
static const char options[] =
    "\x08\x0a"          /* max_depth: 10 */
    "\x20\x01"          /* min_params: 1 */
    "\x42\x02.*"        /* account_type_regexes */
    "\x4a\x02.*"        /* start_name_regexes */
    "\x5a\x02.*"        /* show_name_regexes */
    "\x72\x06params"    /* select */
    "\x90\x01\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"; /* step: -1, all steps */

static tfprof_bytes read_file(const char *path) {
  FILE *file = fopen(path, "rb");
  long size = file && fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
  void *data = size < 0 ? NULL : malloc((size_t)size + 1);
  if (!data || fseek(file, 0, SEEK_SET) != 0 ||
      fread(data, 1, (size_t)size, file) != (size_t)size) {
    perror(path);
    exit(1);
  }
  fclose(file);
  return (tfprof_bytes){data, (size_t)size};
}

int main(int argc, char *argv[]) {
  if (argc != 2) {
    fprintf(stderr, "usage: %s GRAPH\n", argv[0]);
    return 2;
  }
  tfprof_bytes graph = read_file(argv[1]), none = {NULL, 0};
  tfprof_result *result;
  tfprof_status status = PrintModelAnalysis(
      graph, none, none, "scope", (tfprof_bytes){options, sizeof options - 1}, &result);
  fputs(result->warnings, stderr);
  if (status == TFPROF_OK) {
    fwrite(result->report.data, 1, result->report.size, stdout);
  } else {
    fprintf(stderr, "%s\n", result->error);
  }
  tfprof_free(result);
  free((void *)graph.data);
  return status != TFPROF_OK;
}
