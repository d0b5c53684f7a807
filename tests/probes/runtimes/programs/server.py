"""Serves requests, of which a few are slow for the reason that the argument names."""
import asyncio
import gc
import sys
import threading
import time

import telltale


def rank_results():
    until = time.thread_time() + 0.15
    while time.thread_time() < until:
        sum(range(1000))


def wait_for_backend():
    time.sleep(0.15)


def tidy_up():
    gc.collect()


def hold_interpreter():
    sum(range(30_000_000))


def start_rival():
    threading.Thread(target=hold_interpreter).start()


def serve(number):
    with telltale.span("app.request", id=number):
        sum(range(20_000))
        if number % 100 == 50:
            globals()[sys.argv[1]]()


async def serve_in_task(number):
    serve(number)


gc.disable()
cache = [[n] for n in range(2_000_000 if sys.argv[1] == "tidy_up" else 0)]
for number in range(300):
    if sys.argv[2:] == ["asyncio"]:
        asyncio.run(serve_in_task(number))
    else:
        serve(number)
