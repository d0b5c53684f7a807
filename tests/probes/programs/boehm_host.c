/* A program that uses libgc and knows nothing of Telltale. It does what its argument says, and then
 * prints the collector's own figures as JSON. */
#define GC_THREADS
#include <gc/gc.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>

static void* volatile kept;
static unsigned long world_stops;
static long finalizer_ms;
static long dawdle_ms;
static int has_bystander;
static long steps;
static long long held_ns;
static GC_EventType latest_event;
static sem_t ready;

static void sleep_ms(long milliseconds) {
  struct timespec left = {0, milliseconds * 1000000};
  while (milliseconds != 0 && nanosleep(&left, &left) != 0) {
  }
}

static long long now_by(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static void count_stops(GC_EventType event) {
  latest_event = event;
  world_stops += event == GC_EVENT_PRE_STOP_WORLD;
  if (event == GC_EVENT_RECLAIM_START && has_bystander) sem_post(&ready);
  if (event == GC_EVENT_START || event == GC_EVENT_RECLAIM_START) sleep_ms(dawdle_ms);
}

/* Keeps the first `keep` of each 1024 objects. */
static void allocate(long count, long keep) {
  for (long i = 0; i < count; ++i) {
    void** object = GC_MALLOC(56);
    if (i % 1024 < keep) {
      *object = kept;
      kept = object;
    }
  }
}

static void finalize(void* object, void* data) {
  (void)object, (void)data;
  sleep_ms(finalizer_ms);
}

static void* work(void* blocks_signals) {
  sigset_t suspend;
  sigemptyset(&suspend);
  sigaddset(&suspend, GC_get_suspend_signal());
  prctl(PR_SET_NAME, "worker");
  sigprocmask(blocks_signals != NULL ? SIG_BLOCK : SIG_UNBLOCK, &suspend, NULL);
  sem_post(&ready);
  sleep_ms(300);
  sigprocmask(SIG_UNBLOCK, &suspend, NULL);
  return NULL;
}

static void collect_beside_thread(int blocks_signals) {
  pthread_t thread;
  sem_init(&ready, 0, 0);
  pthread_create(&thread, NULL, work, blocks_signals ? &ready : NULL);
  sem_wait(&ready);
  GC_gcollect();
  pthread_join(thread, NULL);
}

static __attribute__((noinline)) void collect_now(long milliseconds) {
  dawdle_ms = milliseconds;
  const long long start = now_by(CLOCK_MONOTONIC);
  GC_gcollect();
  held_ns = now_by(CLOCK_MONOTONIC) - start;
}

static void* allocate_meanwhile(void* unused) {
  while (sem_wait(&ready) != 0) {
  }
  kept = GC_MALLOC(100000);
  return unused;
}

static void collect_beside_bystander(void) {
  pthread_t thread;
  sem_init(&ready, 0, 0);
  pthread_create(&thread, NULL, allocate_meanwhile, NULL);
  has_bystander = 1;
  collect_now(400);
  pthread_join(thread, NULL);
}

static void collect_in_steps(void) {
  GC_disable();
  allocate(500000, 1024);
  GC_enable();
  GC_enable_incremental();
  GC_set_time_limit(0);
  GC_set_full_freq(0);
  GC_start_incremental_collection();
  const long long start = now_by(CLOCK_THREAD_CPUTIME_ID);
  while (GC_collect_a_little() != 0) ++steps;
  held_ns = now_by(CLOCK_THREAD_CPUTIME_ID) - start;
}

static GC_EventType fatal_event;
static int gives_up(void) { return latest_event == fatal_event; }

/* Gives one collection up before it marks and one while it does. */
static void abandon(void) {
  allocate(100000, 512);
  GC_gcollect();
  allocate(10, 0);
  fatal_event = GC_EVENT_MARK_START;
  GC_try_to_collect(gives_up);
  GC_gcollect();
  fatal_event = GC_EVENT_START;
  GC_try_to_collect(gives_up);
  sleep_ms(100);
  GC_gcollect();
}

int main(int count, char** arguments) {
  const char* mode = count > 1 ? arguments[1] : "";
  GC_set_on_collection_event(count_stops);
  GC_INIT();
  if (strcmp(mode, "incremental") == 0) GC_enable_incremental();

  if (strstr(mode, "thread") != NULL) {
    collect_beside_thread(strcmp(mode, "late-thread") == 0);
  } else if (strstr(mode, "finalizers") != NULL) {
    finalizer_ms = strcmp(mode, "slow-finalizers") == 0 ? 5 : 0;
    for (int i = 0; i < 20; ++i) GC_REGISTER_FINALIZER(GC_MALLOC(16), finalize, NULL, NULL, NULL);
    allocate(100000, 0);
  } else if (strcmp(mode, "dawdle") == 0) {
    collect_now(20);
  } else if (strcmp(mode, "bystander") == 0) {
    collect_beside_bystander();
  } else if (strcmp(mode, "steps") == 0) {
    collect_in_steps();
  } else if (strcmp(mode, "abandon") == 0) {
    abandon();
  } else if (strcmp(mode, "needless") == 0) {
    allocate(100000, 1024);
    for (int i = 0; i < 40; ++i) GC_gcollect();
  } else {
    allocate(20000, 1024);
    allocate(1500000, strcmp(mode, "leak") == 0 ? 128 : 0);
  }

  printf(
      "{\"collections\": %lu, \"allocated\": %zu, \"world_stops\": %lu, \"own_callback\": %d, "
      "\"steps\": %ld, \"held_ns\": %lld}\n",
      (unsigned long)GC_get_gc_no(), GC_get_total_bytes(), world_stops,
      GC_get_on_collection_event() == count_stops, steps, held_ns);
  return 0;
}
