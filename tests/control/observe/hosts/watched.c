/* A program to be watched. Its arguments are steps, taken in order:
 *
 *   waits        starts a thread for each way of waiting, named after it, and lets them all block
 *   listen       says "listening" and reads standard input to its end
 *   nap          sleeps for 400 ms
 *   burn         runs for 300 ms of processor time
 *   jit          naps under code of its own making, which it names in a perf map
 *   touch        faults in 64 MB of a mapping, and 6 MB of a thread's stack
 *   churn N      starts N threads that wake every millisecond
 *   doze         starts a thread that sleeps for 400 ms, and then blocks in `dozed`
 *   crowd        keeps to one processor, with three threads that never yield it
 *   orphan       forks twice; the grandchild takes the steps that follow, and the rest exit
 *   exec         becomes this program again, for the steps that follow
 *   leave        ends the first thread; another naps, and ends the process
 *   hide         forbids others to read its memory
 *   usage        prints this thread's processor time and faults, as JSON
 */
#define _GNU_SOURCE
#include <alloca.h>
#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define FRAME __attribute__((noinline))
/* After a call, so that it is no jump and the caller stays on the stack. */
#define STAY() __asm__ volatile("" ::: "memory")

static pthread_mutex_t plain = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t inheriting;
static pthread_mutex_t robust;
static pthread_rwlock_t being_written = PTHREAD_RWLOCK_INITIALIZER;
static pthread_rwlock_t being_read = PTHREAD_RWLOCK_INITIALIZER;
static int quiet_pipe[2];
static volatile long counter;

static void must(int holds) {
  if (!holds) abort();
}

FRAME void on_mutex(void) { must(pthread_mutex_lock(&plain) == 0); }
FRAME void on_pi_mutex(void) { must(pthread_mutex_lock(&inheriting) == 0); }
FRAME void on_robust(void) { must(pthread_mutex_lock(&robust) == 0); }
FRAME void on_read_lock(void) { must(pthread_rwlock_rdlock(&being_written) == 0); }
FRAME void on_write_lock(void) { must(pthread_rwlock_wrlock(&being_written) == 0); }
FRAME void on_readers(void) { must(pthread_rwlock_wrlock(&being_read) == 0); }
FRAME void on_sleep(void) { must(sleep(1000) == 0); }
FRAME void on_empty_poll(void) { must(poll(NULL, 0, -1) == 0); }

FRAME void on_stdio(void) {
  flockfile(stdin);
  STAY();
}

FRAME void on_condition(void) {
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
  pthread_mutex_lock(&mutex);
  must(pthread_cond_wait(&condition, &mutex) == 0);
}

FRAME void on_semaphore(void) {
  sem_t semaphore;
  sem_init(&semaphore, 0, 0);
  must(sem_wait(&semaphore) == 0);
}

/* The secret lies on the stack that the watcher reads. */
FRAME void on_pipe(void) {
  char buffer[600];
  snprintf(buffer, sizeof buffer, "%s", getenv("WATCHED_SECRET") ? getenv("WATCHED_SECRET") : "");
  must(read(quiet_pipe[0], buffer, sizeof buffer) > 0);
}

FRAME void on_poll(void) {
  struct pollfd wanted = {quiet_pipe[0], POLLIN, 0};
  must(poll(&wanted, 1, -1) > 0);
}

FRAME void on_file_lock(void) {
  char path[64];
  const int file = memfd_create("ledger", 0);
  snprintf(path, sizeof path, "/proc/self/fd/%d", file);
  must(flock(file, LOCK_EX) == 0 && flock(open(path, O_RDONLY), LOCK_EX) == 0);
}

FRAME void on_signal(void) {
  sigset_t wanted;
  sigemptyset(&wanted);
  sigaddset(&wanted, SIGUSR2);
  while (sigwaitinfo(&wanted, NULL) < 0) STAY();
}

static void sleep_in_handler(int signal) {
  (void)signal;
  sleep(1000);
  STAY();
}

FRAME void on_handler(void) {
  signal(SIGUSR1, sleep_in_handler);
  must(raise(SIGUSR1) == 0);
}

struct Waiter {
  const char* name;
  void (*wait)(void);
};

static const struct Waiter waiters[] = {{"mutex", on_mutex},
                                        {"pi_mutex", on_pi_mutex},
                                        {"robust", on_robust},
                                        {"read_lock", on_read_lock},
                                        {"write_lock", on_write_lock},
                                        {"readers", on_readers},
                                        {"stdio", on_stdio},
                                        {"condition", on_condition},
                                        {"semaphore", on_semaphore},
                                        {"pipe", on_pipe},
                                        {"poll", on_poll},
                                        {"empty_poll", on_empty_poll},
                                        {"sleep", on_sleep},
                                        {"file_lock", on_file_lock},
                                        {"signal", on_signal},
                                        {"handler", on_handler}};

/* Leaves return addresses in what will be other frames' variables, to mislead a walk. */
static FRAME void litter(int depth) {
  if (depth > 0) litter(depth - 1);
  STAY();
}

FRAME void* run_waiter(void* waiter) {
  pthread_setname_np(pthread_self(), ((const struct Waiter*)waiter)->name);
  litter(60);
  ((const struct Waiter*)waiter)->wait();
  STAY();
  return NULL;
}

static pthread_t start(void* (*function)(void*), const void* argument) {
  pthread_t thread;
  must(pthread_create(&thread, NULL, function, (void*)argument) == 0);
  return thread;
}

static int count_sleepers(void) {
  int sleepers = 0;
  DIR* threads = opendir("/proc/self/task");
  for (const struct dirent* entry; (entry = readdir(threads)) != NULL;) {
    char text[512] = "";
    snprintf(text, sizeof text, "/proc/self/task/%s/stat", entry->d_name);
    const int file = open(text, O_RDONLY);
    if (file < 0) continue;
    sleepers += read(file, text, sizeof text - 1) > 0 && strstr(text, ") S ") != NULL;
    close(file);
  }
  closedir(threads);
  return sleepers;
}

static void start_waiters(void) {
  const int count = sizeof waiters / sizeof waiters[0];
  pthread_mutexattr_t kind;
  pthread_mutexattr_init(&kind);
  pthread_mutexattr_setprotocol(&kind, PTHREAD_PRIO_INHERIT);
  pthread_mutex_init(&inheriting, &kind);
  pthread_mutexattr_init(&kind);
  pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
  pthread_mutex_init(&robust, &kind);
  must(pipe(quiet_pipe) == 0);
  pthread_mutex_lock(&plain);
  pthread_mutex_lock(&inheriting);
  pthread_mutex_lock(&robust);
  pthread_rwlock_wrlock(&being_written);
  pthread_rwlock_rdlock(&being_read);
  flockfile(stdin);
  for (int i = 0; i < count; ++i) {
    start(run_waiter, &waiters[i]);
    while (count_sleepers() <= i) usleep(1000);
  }
}

static long processor_time(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1000000000 + now.tv_nsec;
}

FRAME void burn(void) {
  for (const long start_time = processor_time(); processor_time() - start_time < 300000000;) {
    for (int i = 0; i < 1000000; ++i) counter = counter + 1;
  }
}

FRAME void nap(void) {
  usleep(400000);
  STAY();
}

/* The code keeps a frame pointer, and calls its argument. It is named only after it has run. */
FRAME void run_jit(void) {
#ifdef __x86_64__
  static const unsigned char code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
#else
  static const unsigned code[] = {0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0};
#endif
  char* page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memcpy(page, code, sizeof code);
  must(mprotect(page, 4096, PROT_READ | PROT_EXEC) == 0);
  ((void (*)(void (*)(void)))page)(nap);
  char path[64];
  snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
  FILE* map = fopen(path, "w");
  fprintf(map, "%lx 1000 replaced\n%lx %zx JS:*render app.js:7\n", (long)page, (long)page,
          sizeof code);
  fclose(map);
  puts(path);
}

static void* fill_stack(void* done) {
  volatile char* room = alloca(6 << 20);
  for (int i = 0; i < 6 << 20; i += 4096) room[i] = 1;
  sem_post(done);
  pause();
  return NULL;
}

FRAME void touch(void) {
  static sem_t done;
  sem_init(&done, 0, 0);
  pthread_attr_t large;
  pthread_attr_init(&large);
  pthread_attr_setstacksize(&large, 8 << 20);
  pthread_t thread;
  must(pthread_create(&thread, &large, fill_stack, &done) == 0);
  sem_wait(&done);
  volatile char* room =
      mmap(NULL, 64 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise((void*)room, 64 << 20, MADV_NOHUGEPAGE);
  for (int i = 0; i < 64 << 20; i += 4096) room[i] = 1;
}

static void* churn(void* unused) {
  while (usleep(1000) == 0) counter = counter + 1;
  return unused;
}

FRAME void dozed(void) { must(pause() == 0); }

static void* doze(void* unused) {
  prctl(PR_SET_NAME, "dozer");
  nap();
  dozed();
  return unused;
}

static void* spin(void* unused) {
  while (counter >= 0) counter = counter + 1;
  return unused;
}

static void crowd(void) {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  must(sched_setaffinity(0, sizeof one, &one) == 0);
  for (int i = 0; i < 3; ++i) start(spin, NULL);
}

FRAME void listen_to_input(void) {
  char byte;
  puts("listening");
  fflush(stdout);
  while (read(0, &byte, 1) > 0) STAY();
}

static void become_orphan(void) {
  const pid_t child = fork();
  if (child != 0) _exit(waitpid(child, NULL, 0) != child);
  if (fork() != 0) _exit(0);
  prctl(PR_SET_NAME, "orphan");
}

static void* nap_and_exit(void* unused) {
  prctl(PR_SET_NAME, "survivor");
  nap();
  _exit(unused != NULL);
}

static void leave(void) {
  start(nap_and_exit, NULL);
  pthread_exit(NULL);
}

static void print_usage(void) {
  struct rusage used;
  getrusage(RUSAGE_THREAD, &used);
  printf("{\"running\": %ld, \"faults\": %ld}\n", processor_time(), used.ru_minflt);
}

int main(int count, char** steps) {
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  for (int i = 1; i < count; ++i) {
    const char* step = steps[i];
    if (strcmp(step, "waits") == 0) start_waiters();
    if (strcmp(step, "listen") == 0) listen_to_input();
    if (strcmp(step, "nap") == 0) nap();
    if (strcmp(step, "burn") == 0) burn();
    if (strcmp(step, "jit") == 0) run_jit();
    if (strcmp(step, "touch") == 0) touch();
    if (strcmp(step, "doze") == 0) start(doze, NULL);
    if (strcmp(step, "crowd") == 0) crowd();
    if (strcmp(step, "orphan") == 0) become_orphan();
    if (strcmp(step, "leave") == 0) leave();
    if (strcmp(step, "hide") == 0) prctl(PR_SET_DUMPABLE, 0);
    if (strcmp(step, "usage") == 0) print_usage();
    if (strcmp(step, "churn") == 0) {
      for (long left = strtol(steps[++i], NULL, 10); left > 0; --left) start(churn, NULL);
    }
    if (strcmp(step, "exec") == 0) {
      steps[i] = steps[0];
      execv(steps[0], steps + i);
    }
  }
  fflush(stdout);
  _exit(0);
}
