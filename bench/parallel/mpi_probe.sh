#!/bin/sh
# Usage: mpi_probe.sh TOOL PROGRAM [ARGUMENT...]
# Runs one rank under the probe, with no network but loopback.
set -eu
tool=$1
shift
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
as_root=
[ "$(id -u)" != 0 ] || as_root=--allow-run-as-root
"$tool" record -o "$folder/probe.tell" --probe mpi -- mpiexec.openmpi $as_root -n 1 --bind-to none \
  --mca plm isolated --mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo "$@"
