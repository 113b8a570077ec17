"""An embedded DuckDB database of our own, and a line on standard error that shows how far long work has got."""

import os
import shutil
import sys
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb

_MEMORY, _THREADS = "160MB", 8
"""DuckDB keeps what it has read until it reaches its limit, and each thread has buffers of its own."""
_PATIENCE = 1.0
"""Seconds before progress is shown."""


def _release(connection: Any, folder: Path) -> None:
    connection.close()
    shutil.rmtree(folder, ignore_errors=True)


class Database:
    """It lives in memory, spills to a private folder, and is removed when nothing refers to it."""

    def __init__(self, shows_progress: bool = False) -> None:
        self.folder, self.shows_progress = Path(tempfile.mkdtemp(prefix="symmap-")), shows_progress
        settings: dict[str, Any] = {"temp_directory": str(self.folder / "spill"), "autoinstall_known_extensions": False}
        settings |= {"memory_limit": _MEMORY, "threads": min(os.cpu_count() or 1, _THREADS)}
        self.connection = duckdb.connect(config=settings)
        self.close = weakref.finalize(self, _release, self.connection, self.folder)
        # The planner cannot know the size of a CSV file, and might hold its rows in memory to join them.
        # It would also hoist the slow reading of an unusual cell out of its COALESCE, and run it for every cell.
        self.run("SET disabled_optimizers = 'join_order,build_side_probe_side,common_subplan,common_subexpressions'")
        self.run(f"SET enable_progress_bar = {shows_progress}; SET enable_progress_bar_print = false")

    def run(self, sql: str) -> Any:
        return self.connection.execute(sql)

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        return self.run(sql).fetchall()

    def scan(self, sql: str, doing: str = "Reading") -> Any:
        """Run a query that may be long. One that cannot spill to disk gets the memory that it needs."""
        with self.progress(doing, lambda: f"{max(self.connection.query_progress(), 0):.0f}%"):
            try:
                return self.run(sql)
            except duckdb.OutOfMemoryException:
                self.run("RESET memory_limit")
                return self.run(sql)

    def scratch(self, name: str) -> Path:
        """A path for a file that lasts until `finish`."""
        (folder := self.folder / "scratch").mkdir(exist_ok=True)
        return folder / name

    def finish(self) -> None:
        """Remove the copies of the source, and leave the result free to take any form."""
        shutil.rmtree(self.folder / "scratch", ignore_errors=True)
        self.run("RESET memory_limit")

    @contextmanager
    def progress(self, doing: str, extent: Callable[[], str]) -> Iterator[None]:
        """A terminal's line is rewritten in place. A log gets a new line, and less often."""
        finished, in_place = threading.Event(), self.shows_progress and sys.stderr.isatty()

        def show() -> None:
            if not self.shows_progress or finished.wait(_PATIENCE if in_place else 5 * _PATIENCE):
                return
            while not finished.is_set():
                print(f"{doing}: {extent()}", end="\r" if in_place else "\n", file=sys.stderr, flush=True)
                finished.wait(0.2 if in_place else 10)
            print("\033[K" * in_place, end="", file=sys.stderr, flush=True)

        (thread := threading.Thread(target=show, daemon=True)).start()
        try:
            yield
        finally:
            finished.set()
            thread.join()
