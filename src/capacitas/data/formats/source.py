"""A file that is being read."""

import codecs
import gzip
import io
import math
import os
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

from charset_normalizer import from_bytes

from capacitas.data.limits import MAX_LINE, check_bytes
from capacitas.data.request import Request
from capacitas.errors import BadInputError

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


class Source(ExitStack):
    """What a reader opens stays open as long as this does. `notes` go to the user."""

    def __init__(self, path: Path, request: Request) -> None:
        super().__init__()
        self.path, self.request = Path(os.path.expanduser(path)), request  # noqa: PTH111 (pathlib's raises)
        self.notes, self.gaps = list[str](), list[str]()

    def note_gaps(self, cause: str) -> None:
        """Say why some cells have no value, in the summary and in any error."""
        self.notes.append(cause)
        self.gaps.append(cause)

    def open(self) -> io.BufferedIOBase:
        """The bytes from the start, through gzip if they are packed."""
        file = self.enter_context(self.path.open("rb"))
        return gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file

    @cached_property
    def lines(self) -> list[str]:
        """The file as text."""
        check_bytes("its text", self.open().seek(0, io.SEEK_END))
        stated = self.request.encoding
        # A table has too little prose to rank encodings by, so none is sampled, and the first that fits it all wins.
        match = from_bytes(
            self.open().read(),
            steps=1,
            chunk_size=1,
            threshold=math.inf,
            cp_isolation=[codecs.lookup(stated).name.removesuffix("-sig")] if stated else _ENCODINGS,
            preemptive_behaviour=False,
        ).best()
        if match is None and stated:
            raise BadInputError(f"it is not all text in {stated}; give its --encoding")
        # A stray end-of-file or byte-order mark would make a class of its own out of the label beside it.
        if match is None or any(mark in str(match) for mark in "\0\x1a\ufeff"):
            raise BadInputError(
                f"this {self.path.suffix or 'kind of'} file is neither plain text nor of a --file-type that is read; "
                "if it is text, give its encoding, such as --encoding utf-16-le or utf-16, "
                "or remove any NUL, Ctrl-Z or second byte-order mark"
            )
        if not stated and not match.encoding.startswith("utf"):
            self.notes.append(f"The text was read as {match.encoding}; if names look wrong, give its --encoding.")
        text = str(match)
        del match  # It holds the bytes.
        lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
        if max(map(len, lines)) > MAX_LINE:
            raise BadInputError(f"a row is longer than the limit of {MAX_LINE:,} characters")
        return lines
