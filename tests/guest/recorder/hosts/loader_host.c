/* Loads each plug-in that it is given, calls it from a signal handler in a thread that was there
 * before it, and unloads it. With --together it unloads none. */
#define _XOPEN_SOURCE 700
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

static void (*plugin_call)(uint32_t);
static uint32_t calls;
static sem_t loaded;

static void on_signal(int signal) {
  (void)signal;
  plugin_call(calls++);
}

static void* call_from_handler(void* unused) {
  sem_wait(&loaded);
  raise(SIGUSR1);
  return unused;
}

int main(int count, char** words) {
  const int together = strcmp(words[1], "--together") == 0;
  struct sigaction action;
  int i;
  memset(&action, 0, sizeof action);
  action.sa_handler = on_signal;
  sigaction(SIGUSR1, &action, NULL);
  sem_init(&loaded, 0, 0);

  for (i = 1 + together; i < count; ++i) {
    pthread_t thread;
    void* plugin;
    pthread_create(&thread, NULL, call_from_handler, NULL);
    plugin = dlopen(words[i], RTLD_NOW);
    if (plugin == NULL) return fputs(dlerror(), stderr), 1;
    *(void**)&plugin_call = dlsym(plugin, "plugin_call");
    sem_post(&loaded);
    pthread_join(thread, NULL);
    plugin_call(calls++);
    if (together) continue;
    dlclose(plugin);
    if (dlopen(words[i], RTLD_NOW | RTLD_NOLOAD) != NULL) return fputs("still loaded", stderr), 1;
  }
  return 0;
}
