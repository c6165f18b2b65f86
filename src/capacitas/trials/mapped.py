"""Handing large arrays to local workers through one file, which they all map and none copies.

The file has no name, so the system frees it with the last process that holds it, however that one ends. joblib's
mapped files have names, and stay behind if the whole process group is killed.
"""

import mmap
import os
import pickle
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from multiprocessing import reduction
from typing import Any

import cloudpickle

from capacitas.errors import RunError
from capacitas.trials.trial import Source

_ALIGNMENT = 64


class Mapped:
    """A source in a file. Passed to a process as it starts, it arrives there as a function that loads it."""

    def __init__(self, source: Source) -> None:
        buffers: list[pickle.PickleBuffer] = []
        skeleton = cloudpickle.dumps(source, protocol=5, buffer_callback=buffers.append)
        self._extents: list[tuple[int, int]] = []
        try:
            with ExitStack() as stack:
                self._file = file = stack.enter_context(tempfile.TemporaryFile(prefix="capacitas-"))
                for part in (memoryview(skeleton), *(buffer.raw() for buffer in buffers)):
                    file.write(bytes(-file.tell() % _ALIGNMENT))
                    self._extents.append((file.tell(), file.tell() + file.write(part)))
                file.flush()
                stack.pop_all()
        except OSError as failure:
            raise RunError(
                f"cannot share the patterns through the temporary folder ({failure.strerror}); use one worker"
            ) from failure

    def __reduce__(self) -> tuple[Callable[..., Any], tuple[Any, ...]]:
        # Windows passes on no descriptors. There the file has a name, and is deleted when it is last closed.
        handle = self._file.name if sys.platform == "win32" else reduction.DupFd(self._file.fileno())
        return _opened, (handle, self._extents)

    def close(self) -> None:
        """Give up this process's hold on the file."""
        self._file.close()


def _opened(handle: Any, extents: list[tuple[int, int]]) -> Callable[[], Source]:
    if sys.platform == "win32":
        descriptor = os.open(handle, os.O_RDONLY | os.O_TEMPORARY)
    else:
        descriptor = handle.detach()
    memory = memoryview(mmap.mmap(descriptor, 0, access=mmap.ACCESS_READ))
    os.close(descriptor)
    skeleton, *buffers = (memory[start:stop] for start, stop in extents)
    return partial(pickle.loads, skeleton, buffers=buffers)
