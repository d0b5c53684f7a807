"""The gdb command `telltale-last`. Load it with `source telltale-gdb.py`."""

import os
import struct
import subprocess
import tempfile
from typing import NamedTuple

import gdb

RING_MAGIC = b"TELLRING"
PIECE_SIZE = 1 << 16


class Recording(NamedTuple):
    """The recorder's telltale_debug_v1."""

    ring: int
    ring_size: int
    ring_path: str
    trace_path: str


def read(address: int, size: int) -> bytes:
    return bytes(gdb.selected_inferior().read_memory(address, size))


def read_path(address: int) -> str:
    return os.fsdecode(read(address, 1024).split(b"\0")[0])


def find_recording() -> Recording:
    try:
        address = int(gdb.parse_and_eval("(unsigned long) &telltale_debug_v1"))
    except gdb.error as error:
        raise gdb.GdbError("This program has no Telltale recorder.") from error
    ring, size, ring_path, trace_path = struct.unpack("<4Q", read(address, 32))
    if ring == 0:
        raise gdb.GdbError("This program was not recording.")
    return Recording(ring, size, read_path(ring_path), read_path(trace_path))


def copy_ring(recording: Recording, path: str) -> bool:
    """False if the ring is not in the core, as by default shared files are not."""
    try:
        if read(recording.ring, len(RING_MAGIC)) != RING_MAGIC:
            return False
        with open(path, "wb") as copy:
            for offset in range(0, recording.ring_size, PIECE_SIZE):
                copy.write(read(recording.ring + offset, PIECE_SIZE))
    except gdb.MemoryError:
        return False
    return True


def find_events(recording: Recording, scratch: str) -> str:
    if os.path.exists(recording.ring_path):
        return recording.ring_path
    copy = os.path.join(scratch, "core.ring")
    if copy_ring(recording, copy):
        return copy
    if os.path.exists(recording.trace_path):
        return recording.trace_path
    raise gdb.GdbError(
        f"The ring is not in this core, and {recording.trace_path} is not here. "
        "Cores hold the ring if /proc/PID/coredump_filter is 0x3b."
    )


class Last(gdb.Command):
    """Print each stream's latest events and open spans: telltale-last [COUNT]

    Works on a process or a core. Runs `telltale`, or $TELLTALE_TOOL if that is set."""

    def __init__(self) -> None:
        super().__init__("telltale-last", gdb.COMMAND_DATA)

    def invoke(self, argument: str, from_tty: bool) -> None:
        tool = os.environ.get("TELLTALE_TOOL", "telltale")
        with tempfile.TemporaryDirectory() as scratch:
            events = find_events(find_recording(), scratch)
            command = [tool, "print", "--last", argument.strip() or "20", events]
            try:
                printed = subprocess.run(command, capture_output=True, check=False)
            except OSError as error:
                raise gdb.GdbError(f"Cannot run {tool}: {error.strerror}.") from error
        gdb.write((printed.stdout + printed.stderr).decode(errors="replace"))


Last()
