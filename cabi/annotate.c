/* The annotations of tfprof.h. A call into Go can take microseconds when its
 * threads are asleep, so spans wait here and cross in batches. */
#define _GNU_SOURCE
#include "annotate.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "_cgo_export.h"
#include "dispatch.h"

enum { BATCH_COUNT = 16, BATCH_BYTES = 32 << 10, THREAD_NAME_BYTES = 16 };

/* Threads share a few batches, so that one that ends leaves nothing to clean up.
 * All zeros is an unlocked mutex, and keeps them out of the library's file. */
static struct batch {
  pthread_mutex_t mutex;
  size_t size;
  _Alignas(span_header) char bytes[BATCH_BYTES];
} batches[BATCH_COUNT];

/* 0 while nothing records; else it differs from one listener to the next. */
static atomic_uint epoch;

static _Thread_local struct thread {
  int32_t id;
  unsigned named_in_epoch;
  struct batch *batch;
} this_thread;

int64_t annotations_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

void annotations_enable(int on) {
  static unsigned last_epoch; /* Go calls under its own lock. */
  epoch = on ? last_epoch += 1 + (last_epoch == UINT32_MAX) : 0;
}

static void disable_in_child(void) { epoch = 0; }

__attribute__((constructor)) static void watch_for_fork(void) {
  pthread_atfork(NULL, NULL, disable_in_child);
}

static void flush(struct batch *batch) {
  if (batch->size) goAddSpans(batch->bytes, batch->size);
  batch->size = 0;
}

void annotations_flush(void) {
  for (struct batch *batch = batches; batch < batches + BATCH_COUNT; batch++) {
    pthread_mutex_lock(&batch->mutex);
    flush(batch);
    pthread_mutex_unlock(&batch->mutex);
  }
}

/* Returns the size of the thread's name, which is 0 if the recorder has it. */
static uint32_t introduce(struct thread *thread, unsigned now, char *name) {
  static atomic_uint thread_count;
  if (thread->named_in_epoch == now) return 0;
  thread->named_in_epoch = now;
  if (!thread->batch) {
    thread->id = (int32_t)syscall(SYS_gettid);
    thread->batch = &batches[thread_count++ % BATCH_COUNT];
  }
  return prctl(PR_GET_NAME, name) ? 0 : (uint32_t)strlen(name);
}

static void write_span(char *to, const span_header *header, const char *name,
                       const tfprof_bytes *parts, size_t count) {
  to = mempcpy(to, header, sizeof *header);
  if (header->name_size) to = mempcpy(to, name, header->name_size);
  for (size_t i = 0; i < count; i++) to = mempcpy(to, parts[i].data, parts[i].size);
}

int64_t tfprof_trace_begin(void) {
  return atomic_load_explicit(&epoch, memory_order_relaxed) ? annotations_now() : 0;
}

void tfprof_private_trace_end(int64_t begin, const tfprof_bytes *parts, size_t count) {
  unsigned now = epoch;
  if (!begin || !now) return;
  span_header header = {begin, annotations_now()};
  struct thread *thread = &this_thread;
  char name[THREAD_NAME_BYTES];
  header.name_size = introduce(thread, now, name);
  header.thread = thread->id;
  for (size_t i = 0; i < count; i++) header.text_size += parts[i].size;
  size_t size = (sizeof header + header.name_size + header.text_size + 7) & ~(size_t)7;

  if (size > BATCH_BYTES) {
    char *alone = malloc(size);
    if (!alone) return;
    write_span(alone, &header, name, parts, count);
    goAddSpans(alone, size);
    free(alone);
    return;
  }
  struct batch *batch = thread->batch;
  pthread_mutex_lock(&batch->mutex);
  if (batch->size + size > BATCH_BYTES) flush(batch);
  write_span(batch->bytes + batch->size, &header, name, parts, count);
  batch->size += size;
  pthread_mutex_unlock(&batch->mutex);
}

static tfprof_bytes part(const char *text) {
  return text ? (tfprof_bytes){text, strlen(text)} : (tfprof_bytes){"", 0};
}

void tfprof_trace_end(int64_t begin, const char *name) {
  if (!begin) return;
  tfprof_bytes text = part(name);
  tfprof_private_trace_end(begin, &text, 1);
}

void tfprof_trace_end_step(int64_t begin, const char *name, int64_t step) {
  if (!begin) return;
  char stats[64];
  snprintf(stats, sizeof stats, "%cstep_num%c%" PRId64 "%c_r%c1", TFPROF_SEPARATOR,
           TFPROF_SEPARATOR, step, TFPROF_SEPARATOR, TFPROF_SEPARATOR);
  tfprof_private_trace_end(begin, (tfprof_bytes[]){part(name), part(stats)}, 2);
}
