"""Write a file so that a failure names it, and never leaves it cut off."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from stc_mpm_sim.core.errors import InputError


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Name `path` in any error of the system's. That of a full disk has no name of its own."""
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from error


def draft_of(path: Path) -> Path:
    """The draft keeps the file's suffix, from which libraries take the format."""
    return path.with_name(f".partial-{path.name}")


@contextmanager
def drafting(path: Path, *, sync: bool = True) -> Iterator[Path]:
    """Give a file to write, which then becomes `path`. A kill at any moment leaves the old file or the new one.

    Without `sync` it is quicker, but a power cut may still leave the file empty.
    """
    draft = draft_of(path)
    with writing(path):
        try:
            yield draft
            if sync:
                with draft.open("rb") as file:
                    os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def write_whole(path: Path, content: str | bytes) -> None:
    """Write through a draft. Text is UTF-8, with its line ends as they are."""
    with drafting(path) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
