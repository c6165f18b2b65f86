"""Writing a user's file so that a failure costs nothing that was there."""

import errno
import os
import shutil
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from capacitas.errors import BadInputError, RunError

PathLike = str | os.PathLike[str]

# Failures that no other spelling of the name would mend.
_ADVICE = {
    errno.ENOSPC: "free some space, or write to another disk",
    errno.EDQUOT: "free some of your quota, or write to another disk",
    errno.EFBIG: "raise the limit on the size of a file (ulimit -f), or write to another disk",
    errno.EIO: "check the disk, or write to another",
    errno.ESTALE: "check the network disk, or write to another",
    errno.EMFILE: "close some files, or raise the limit on open files (ulimit -n)",
    errno.ENFILE: "close some files",
}


def writable_path(what: str, name: PathLike) -> Path:
    """The path for `name`, once it is shown that a file can be written there."""
    try:
        path = Path(name).expanduser().resolve()
        if path.exists():
            require_access(path, os.W_OK)
        probe = _beside(path)
        probe.touch()
        probe.unlink()
    except (OSError, RuntimeError, TypeError, ValueError) as failure:
        if getattr(failure, "errno", None) in _ADVICE:
            raise _failed(what, name, failure) from failure
        raise BadInputError(f"{_cause(what, name, failure)}; name a file in a writable folder") from failure
    return path


def write_whole(what: str, name: PathLike, write: Callable[[BinaryIO], object]) -> None:
    """Write beside `name`, and take its place only when all has been written.

    A name that cannot be written is a `BadInputError`. A write that fails all the same is a `RunError`.
    """
    path = writable_path(what, name)
    draft = _beside(path)
    try:
        with draft.open("wb") as file:
            _take_permissions(path, draft)
            write(file)
        draft.replace(path)
    except OSError as failure:
        raise _failed(what, name, failure) from failure
    finally:
        with suppress(OSError):
            draft.unlink()


def require_access(path: Path, mode: int) -> None:
    """Raise what opening the file would. To open and close it would drop this process's SQLite locks on it."""
    if not os.access(path, mode):
        path.stat()
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    if path.is_dir():
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR))


def _take_permissions(old: Path, new: Path) -> None:
    """As far as there is an old file, and the system allows it."""
    if hasattr(os, "chown"):
        with suppress(OSError):
            os.chown(new, -1, old.stat().st_gid)
            os.chown(new, old.stat().st_uid, -1)
    with suppress(OSError):
        shutil.copystat(old, new)


def _beside(path: Path) -> Path:
    if path.exists() and not path.is_file():
        raise ValueError("not a regular file")
    return path.with_name(f".capacitas-{uuid.uuid4().hex}")


def _cause(what: str, name: PathLike, failure: Exception) -> str:
    return f"cannot write the {what} to {str(name)!r} ({getattr(failure, 'strerror', None) or failure})"


def _failed(what: str, name: PathLike, failure: Exception) -> RunError:
    advice = _ADVICE.get(getattr(failure, "errno", 0), "try again, or write to another folder")
    return RunError(f"{_cause(what, name, failure)}; {advice}")
