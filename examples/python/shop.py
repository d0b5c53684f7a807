"""Serves 300 orders. Every hundredth waits for a slow supplier."""

import time

import telltale


def price_items(order: int) -> int:
    return sum(item * order % 7 for item in range(20_000))


def ask_supplier() -> None:
    time.sleep(0.08)


def serve(order: int) -> None:
    with telltale.span("shop.order", id=order):
        price_items(order)
        if order % 100 == 50:
            ask_supplier()


for number in range(300):
    serve(number)
