"""Write a file whole or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from symmap.errors import InputError


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """A scratch path with the same name, which takes the place of `path` if the block succeeds."""
    target = Path(path)
    try:
        if target.exists() and not (target.is_file() or target.is_dir()):
            yield target  # A pipe or a device is written to, never replaced.
            return
        target = target.resolve()
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".symmap-") as folder:
            yield (scratch := Path(folder, target.name))
            os.replace(scratch, target)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another path.") from None


def write_text(path: str | Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")
