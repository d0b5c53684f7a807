"""Marks a program's own requests for Telltale.

    with telltale.span("app.request", id=7):
        telltale.event("app.note", text="hello")

Nothing is recorded unless the program runs under `telltale record`, or TELLTALE_FILE is set.
"""

from ._native import Span, event, span

__all__ = ["Span", "event", "span"]
