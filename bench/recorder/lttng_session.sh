#!/bin/sh
# Records a command with LTTng-UST into the folder ./lttng, and prints the consumer's CPU time.
#
# It runs in namespaces of its own with an empty /run and /dev/shm, so it cannot meet another
# session daemon, and its own daemons end when it does.
set -eu
if [ "$$" != 1 ]; then
  exec unshare --user --map-root-user --mount --net --pid --fork --kill-child --mount-proc \
    sh "$0" "$@"
fi
mount -t tmpfs none /run
mount -t tmpfs none /dev/shm
export LTTNG_HOME=/run LTTNG_UST_ALLOW_BLOCKING=1

lttng-sessiond --daemonize --no-kernel --quiet --group root
lttng --quiet create bench --output "$PWD/lttng"
lttng --quiet enable-channel --userspace --subbuf-size 1M --num-subbuf 8 --blocking-timeout inf all
lttng --quiet enable-event --userspace --channel all 'vm:*'
lttng --quiet start
"$@"
lttng --quiet stop
cat /proc/[0-9]*/stat 2>/dev/null | awk -v hz="$(getconf CLK_TCK)" \
  '$2 ~ /lttng-consumerd/ { ticks += $14 + $15 } END { print "consumer_seconds", ticks / hz }'
lttng --quiet destroy
