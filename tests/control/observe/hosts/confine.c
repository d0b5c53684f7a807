/* confine plain|no-perf COMMAND...: runs a command with no privilege. Root keeps its user id, so
 * that it can still reach the build, but loses every capability. `no-perf` also forbids
 * perf_event_open, as Docker does. */
#define _GNU_SOURCE
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <linux/securebits.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static int forbid_perf(void) {
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  const struct sock_fprog filter = {sizeof rules / sizeof rules[0], rules};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) return -1;
  return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
}

int main(int count, char** arguments) {
  if (count < 3) return 2;
  /* Without CAP_SETPCAP this fails, and root has then been confined by somebody else. */
  if (geteuid() == 0 && prctl(PR_SET_SECUREBITS, SECBIT_NOROOT) != 0 && errno != EPERM) return 125;
  if (strcmp(arguments[1], "no-perf") == 0 && forbid_perf() != 0) return 125;
  execvp(arguments[2], arguments + 2);
  perror(arguments[2]);
  return 127;
}
