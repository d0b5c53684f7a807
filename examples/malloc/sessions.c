/* Serves logins for two seconds, and forgets to free one session's key in ten. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { KEY_SIZE = 16 * 1024, LOGINS = 4000 };

static char* make_key(int user) {
  char* key = malloc(KEY_SIZE);
  if (key == NULL) abort();
  return memset(key, user, KEY_SIZE);
}

static void log_in(int user) {
  char* key = make_key(user);
  usleep(400);
  if (user % 10 != 0) free(key);
}

int main(void) {
  for (int user = 0; user < LOGINS; ++user) log_in(user);
  return 0;
}
