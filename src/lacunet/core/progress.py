"""Progress bars on a terminal's stderr, for work that lasts over a second."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

lazy from rich.console import Console
lazy from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

_DELAY_SECONDS = 1.0


class _Display:
    """One bar for each open stage. The bars appear once the outermost stage has lasted `_DELAY_SECONDS`."""

    def __init__(self) -> None:
        columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
        self.bars = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
        self._timer = threading.Timer(_DELAY_SECONDS, self.bars.start)
        self._timer.start()

    def close(self) -> None:
        self._timer.cancel()
        self._timer.join()
        self.bars.stop()


_is_suppressed: ContextVar[bool] = ContextVar("is_suppressed", default=False)
_display: ContextVar[_Display | None] = ContextVar("display", default=None)


@contextmanager
def suppress_progress(quiet: bool = True) -> Iterator[None]:
    """Show no progress inside this block if `quiet` is true."""
    with _is_suppressed.set(quiet or _is_suppressed.get()):
        yield


@contextmanager
def track_stage(title: str | None, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """Open a stage of work, and yield a function that advances its bar. Stages nest; one without a title has no bar."""
    if title is None or _is_suppressed.get() or not (sys.stderr and sys.stderr.isatty()):
        yield lambda amount: None
        return
    outer_display = _display.get()
    display = outer_display or _Display()
    bar = display.bars.add_task(title, total=total)
    try:
        with _display.set(display):
            yield lambda amount: display.bars.advance(bar, amount)
    finally:
        display.bars.remove_task(bar)
        if outer_display is None:
            display.close()
