"""Makes garbage, and prints the collector's own counts and its own timing of the collections."""
import gc
import json
import os
import sys
import time


def build_index():
    return [{"key": [n]} for n in range(300_000)]


times = []
gc.callbacks.insert(0, lambda phase, info: phase == "start" and times.append(-time.monotonic_ns()))
gc.callbacks.append(lambda phase, info: phase == "stop" and times.append(time.monotonic_ns()))
index = build_index()
gc.collect()
gc.disable()
counts = [generation["collections"] for generation in gc.get_stats()]
print(json.dumps({"counts": counts, "timed": len(times) // 2, "paused": sum(times)}), flush=True)
if sys.argv[1:] == ["kill"]:
    os.kill(os.getpid(), 9)
os._exit(0)
