/* How annotate.c hands spans to annotate.go. It is private. */
#ifndef TFPROF_ANNOTATE_H
#define TFPROF_ANNOTATE_H

#include <stddef.h>
#include <stdint.h>

/* A batch is a run of these, each followed by the thread's name and the span's
 * text, and padded to the next multiple of 8 bytes. */
typedef struct span_header {
  int64_t begin_ns, end_ns;
  int32_t thread;
  uint32_t name_size;
  uint64_t text_size;
} span_header;

int64_t annotations_now(void);
void annotations_enable(int on);
void annotations_flush(void);

#endif /* TFPROF_ANNOTATE_H */
