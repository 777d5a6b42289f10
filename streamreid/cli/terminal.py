"""Output. Results go to standard output, and everything else to standard error."""

import json
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich.console import Console
from rich.live import Live
from rich.table import Table
from rich.text import Text

from streamreid.core.times import iso

if TYPE_CHECKING:
    from streamreid import CameraStatus

LOG_EVERY_S = 30.0
PLAIN_ABOVE_ROWS = 300  # laying out a table takes about a millisecond a row
log = logging.getLogger(__name__)
messages = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        text = record.getMessage()
        if record.exc_info:
            text += "\n" + logging.Formatter().formatException(record.exc_info)
        if os.environ.get("STREAMREID_LOG") == "json":
            line = {"time": iso(record.created), "level": record.levelname.lower(), "message": text}
            print(json.dumps(line | {"source": record.name}), file=sys.stderr, flush=True)
        else:
            messages.print(text, style="yellow" if record.levelno > logging.INFO else "dim")


def show_logs() -> None:
    levels = {"streamreid": logging.INFO, "trainer": logging.INFO, "uvicorn": logging.ERROR}
    for name, level in levels.items():
        logger = logging.getLogger(name)
        logger.handlers, logger.propagate = [_Handler()], False
        logger.setLevel(level)


def print_json(lines: Iterable[object]) -> None:
    sys.stdout.writelines(json.dumps(line) + "\n" for line in lines)


def print_csv(columns: Sequence[str], rows: Iterable[dict[str, object]]) -> None:
    from streamreid.api.views import to_csv

    sys.stdout.buffer.write(to_csv(columns, rows).encode())


def table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> Table:
    grid = Table(box=None, header_style="bold", pad_edge=False)
    for header in headers:
        grid.add_column(header, overflow="fold")
    for row in rows:
        grid.add_row(*(Text(str(cell)) for cell in row))
    return grid


def print_table(headers: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    if sys.stdout.isatty() and len(rows) <= PLAIN_ABOVE_ROWS:
        Console().print(table(headers, rows))
        return
    cells = [[str(cell) for cell in row] for row in (headers, *rows)]
    widths = [min(max(map(len, column)), 60) for column in zip(*cells, strict=True)]
    sys.stdout.writelines("  ".join(map(str.ljust, row, widths)).rstrip() + "\n" for row in cells)


@contextmanager
def stop_on_signals() -> Iterator[threading.Event]:
    """The first Ctrl-C or SIGTERM asks for a clean stop; a second Ctrl-C does not wait."""
    stop = threading.Event()

    def ask(number: int, frame: object) -> None:
        stop.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    previous = {number: signal.signal(number, ask) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stop
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


@contextmanager
def camera_progress() -> Iterator[Callable[[list["CameraStatus"]], None]]:
    """A table that updates in a terminal; in a log, a line per camera now and then."""
    logged_at = 0.0

    def show(statuses: list["CameraStatus"]) -> None:
        nonlocal logged_at
        logged_at = logged_at or time.monotonic()
        rows = [_row(status) for status in statuses]
        if messages.is_terminal:
            live.start()
            live.update(
                table(("camera", "state", "analysed", "delay", "people"), rows), refresh=True
            )
        elif time.monotonic() - logged_at > LOG_EVERY_S:
            logged_at = time.monotonic()
            for name, state, rate, delay, people in rows:
                log.info(f"{name}: {state}, analysed {rate}, delay {delay}, {people} in view")

    live = Live(console=messages, auto_refresh=False, transient=True, redirect_stdout=False)
    try:
        yield show
    finally:
        if live.is_started:
            live.stop()


def _row(status: "CameraStatus") -> tuple[object, ...]:
    live = status.delay_s is not None
    state = status.problem or (
        "live" if live else "reading" if status.done is None else f"{status.done:.0%}"
    )
    delay = "-" if status.delay_s is None else f"{1000 * status.delay_s:.0f} ms"
    return status.name, state, f"{status.rate_hz:.1f}/s", delay, status.in_view


@contextmanager
def step_progress() -> Iterator[Callable[[int, int, int], None]]:
    """A bar for each training stage."""
    from rich.progress import MofNCompleteColumn, Progress, TaskID

    bars: dict[int, TaskID] = {}

    def advance(stage: int, step: int, steps: int) -> None:
        if stage not in bars:
            bars[stage] = progress.add_task(f"stage {stage}", total=steps, completed=step)
        progress.update(bars[stage], completed=step)

    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(
        *columns, console=messages, disable=not messages.is_terminal, redirect_stdout=False
    ) as progress:
        yield advance
