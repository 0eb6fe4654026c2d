"""Replacing a file so that a crash halfway does not cost the one that was there."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(path: Path, mode: int = 0o666) -> Iterator[BinaryIO]:
    """A draft, which takes the file's place and permissions once it is whole and on disk."""
    if path.exists() and not path.is_file():
        # A pipe or a device is written to. Renaming would put a plain file in its place.
        with path.open("wb") as file:
            yield file
        return
    target = Path(os.path.realpath(path))
    # Renaming asks only the folder's permission.
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        draft = Path(folder) / target.name
        draft.touch(mode)
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
            draft.chmod(draft.stat().st_mode & mode)
        draft.replace(target)
