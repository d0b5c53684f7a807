"""Prints what a span with one field costs, in empty `with` blocks."""
import contextlib
import time

import telltale

COUNT = 1_000_000


def empty_blocks():
    nothing = contextlib.nullcontext()
    for _ in range(COUNT):
        with nothing:
            pass


def spans():
    for number in range(COUNT):
        with telltale.span("app.request", id=number):
            pass


def seconds_in(work):
    start = time.thread_time()
    work()
    return time.thread_time() - start


print(seconds_in(spans) / seconds_in(empty_blocks))
