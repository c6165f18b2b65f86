"""The SQLite file that holds a sweep's trials. docs/sweeps.md gives the format."""

import json
import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from capacitas.errors import BadInputError, RunError
from capacitas.files import PathLike, require_access, writable_path
from capacitas.trials.statistics import Tally
from capacitas.trials.trial import Attempt, Model, Point, Settings
from capacitas.version import __version__

VERSION = 3
_APPLICATION = int.from_bytes(b"cpct")
_SCHEMA = f"""
BEGIN;
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {VERSION};
CREATE TABLE settings (id INTEGER PRIMARY KEY, description TEXT NOT NULL UNIQUE);
CREATE TABLE trials (
    settings INTEGER NOT NULL REFERENCES settings,
    inputs INTEGER NOT NULL,
    patterns INTEGER NOT NULL,
    instance INTEGER NOT NULL,
    outcome TEXT NOT NULL CHECK (outcome IN ('stored', 'impossible', 'undecided')),
    errors INTEGER NOT NULL CHECK ((errors = 0) = (outcome = 'stored')),
    steps INTEGER NOT NULL,
    seconds REAL NOT NULL,
    version TEXT NOT NULL,
    digest TEXT,
    weights BLOB,
    PRIMARY KEY (settings, inputs, patterns, instance)
);
COMMIT;
"""
_AT_POINT = "FROM trials WHERE settings = ? AND inputs = ? AND patterns = ? AND instance >= ? AND instance < ?"
_COMPLETE = " AND (weights IS NOT NULL OR errors > 0)"
OTHER_RELEASES = "These trials were run by capacitas"
_MENDED = " AND (outcome = 'stored' OR version NOT IN ('0.1.0', '0.2.0', '0.3.0'))"
_PAGE = 4096
_CAUSES = {sqlite3.SQLITE_BUSY: "another program holds it"} | dict.fromkeys(
    (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR), "the disk may be full"
)
_COMMIT_SECONDS, _BUSY_SECONDS = 0.5, 20


class Store:
    """An open store. Trials are committed within about half a second, so a killed run loses no more than that."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._ids: dict[Settings, int] = {}
        self._waiting: list[tuple[Any, ...]] = []
        self._committed = time.monotonic()
        self._releases: set[str] = set()

    def missing(self, point: Point, instances: range, *, with_weights: bool) -> Iterator[int]:
        """The instances that have yet to be run; also, `with_weights`, those stored without keeping them."""
        condition = _is_done(point.settings, with_weights)
        for start in instances[::_PAGE]:
            page = range(start, min(start + _PAGE, instances.stop))
            present = {number for (number,) in self._select(f"SELECT instance {_AT_POINT}{condition}", point, page)}
            yield from (number for number in page if number not in present)

    def count(self, point: Point, instances: range, *, with_weights: bool) -> int:
        """How many of these instances are not `missing`."""
        condition = _is_done(point.settings, with_weights)
        return int(self._select(f"SELECT count(*) {_AT_POINT}{condition}", point, instances)[0][0])

    def add(self, point: Point, results: Sequence[Attempt]) -> None:
        """Record finished trials."""
        self._waiting += [(self._id(point.settings), point.inputs, point.patterns, *result) for result in results]
        self.commit_if_due()

    def commit_if_due(self) -> None:
        """Commit, unless that was done just now."""
        if time.monotonic() - self._committed >= _COMMIT_SECONDS:
            self.commit()

    def commit(self) -> None:
        """Write what has been added, in one short transaction, so that readers are never kept waiting."""
        if self._waiting:
            with self._connection:
                self._connection.executemany(
                    f"INSERT OR REPLACE INTO trials VALUES ({','.join('?' * 11)})", self._waiting
                )
        self._waiting, self._committed = [], time.monotonic()

    def tally(self, point: Point, instances: range) -> Tally:
        """How many of these instances ended in each outcome."""
        self.commit()
        sums = ", ".join(f"total(outcome = '{outcome}')" for outcome in Tally._fields)
        (counts,) = self._select(f"SELECT {sums} {_AT_POINT}", point, instances)
        self._releases.update(it for (it,) in self._select(f"SELECT DISTINCT version {_AT_POINT}", point, instances))
        return Tally(*map(int, counts))

    @property
    def notes(self) -> list[str]:
        """What a result must say if another release ran any of the trials that were tallied."""
        if self._releases <= {__version__}:
            return []
        releases = ", ".join(sorted(self._releases))
        return [f"{OTHER_RELEASES} {releases}; trainers differ by release, so prefer a new store."]

    def reserve(self, model: Model) -> None:
        """Refuse a user's model if trials of another are kept under its name."""
        query = "SELECT description FROM settings WHERE EXISTS (SELECT 1 FROM trials WHERE settings = id)"
        for (text,) in self._connection.execute(query).fetchall():
            kept = json.loads(text).get("model")
            if kept and kept["name"] == model.name and (difference := model.difference(Model(**kept))):
                is_hash = difference in ("settings", "behaviour")
                values = "" if is_hash else f" ({kept[difference]} there, and {getattr(model, difference)} here)"
                raise BadInputError(
                    f"the store holds another model under the name {model.name!r}: it differs in its {difference}"
                    f"{values}; give this one another name"
                )

    def everything(self) -> Iterator[tuple[Point, Attempt]]:
        """All trials in the order of their identity, a page at a time."""
        for number, text in self._connection.execute(
            "SELECT id, description FROM settings ORDER BY description"
        ).fetchall():
            settings, last = Settings.parse(text), (0, 0, 0)
            query = (
                "SELECT * FROM trials WHERE settings = ? AND (inputs, patterns, instance) > (?, ?, ?) "
                "ORDER BY inputs, patterns, instance LIMIT 256"
            )
            while rows := self._connection.execute(query, (number, *last)).fetchall():
                yield from ((Point(settings, row[1], row[2]), Attempt(*row[3:])) for row in rows)
                last = rows[-1][1:4]

    def _select(self, query: str, point: Point, instances: range) -> list[Any]:
        values = self._id(point.settings), point.inputs, point.patterns, instances.start, instances.stop
        return self._connection.execute(query, values).fetchall()

    def _id(self, settings: Settings) -> int:
        if settings not in self._ids:
            with self._connection:
                added = self._connection.execute("INSERT OR IGNORE INTO settings VALUES (NULL, ?)", [settings.text()])
                if added.rowcount:
                    self._connection.execute(f"PRAGMA user_version = {VERSION}")
            query = "SELECT id FROM settings WHERE description = ?"
            self._ids[settings] = self._connection.execute(query, [settings.text()]).fetchall()[0][0]
        return self._ids[settings]


@contextmanager
def for_writing(name: PathLike | None) -> Iterator[Store]:
    """The store at `name`, which is made if need be, and is this run's alone. With None, a temporary one."""
    path = None if name is None else writable_path("store", name)
    # SQLite would take a file of one byte for an empty one, and overwrite it.
    if path is not None and path.exists() and path.stat().st_size == 1:
        raise _foreign(name)
    with _explained(name), ExitStack() as stack:
        if path is not None:
            stack.enter_context(_claimed(path, name))
        # An empty name is SQLite's temporary database, which spills to disk and so keeps the memory flat.
        connection = stack.enter_context(closing(sqlite3.connect(path or "", timeout=_BUSY_SECONDS)))
        if not _pragma(connection, "page_count"):
            connection.executescript(_SCHEMA)
        _check(connection, name)
        store = Store(connection)
        try:
            yield store
        finally:
            store.commit()


@contextmanager
def for_reading(name: PathLike) -> Iterator[Store]:
    """The store at `name`, which a sweep may be writing."""
    try:
        path = Path(name).expanduser().resolve()
        require_access(path, os.R_OK)
    except (OSError, RuntimeError, TypeError, ValueError) as failure:
        cause = getattr(failure, "strerror", None) or failure
        raise BadInputError(f"there is no store at {str(name)!r} ({cause})") from failure
    # Not read-only: SQLite must be free to undo the half-written transaction of a killed run.
    with _explained(name), closing(sqlite3.connect(path, timeout=_BUSY_SECONDS)) as connection:
        _check(connection, name)
        try:
            yield Store(connection)
        except (ValueError, KeyError, TypeError, AttributeError) as failure:
            raise _damaged(name, failure) from failure


def _is_done(settings: Settings, with_weights: bool) -> str:
    """Up to 0.3.0, `tap` collapsed on full machines with an activation or a margin, so those failures are run again."""
    is_tap, machine = settings.trainer == "tap" and not settings.model, settings.machine
    collapsed = is_tap and not (machine.is_tree or machine.channel.is_scale_free)
    return _COMPLETE * with_weights + _MENDED * collapsed


def _pragma(connection: sqlite3.Connection, what: str) -> Any:
    return connection.execute(f"PRAGMA {what}").fetchall()[0][0]


def _check(connection: sqlite3.Connection, name: PathLike | None) -> None:
    if _pragma(connection, "application_id") != _APPLICATION:
        raise _foreign(name)
    if (version := _pragma(connection, "user_version")) > VERSION:
        raise BadInputError(
            f"the store {str(name)!r} has format version {version} and this release reads {VERSION}; upgrade capacitas"
        )
    if (verdict := _pragma(connection, "integrity_check(1)")) != "ok":
        raise _damaged(name, verdict)
    tables = connection.execute("SELECT sql FROM sqlite_master WHERE name IN ('settings', 'trials')").fetchall()
    if len(tables) != 2 or not all(f"\n{definition};" in _SCHEMA for (definition,) in tables):
        raise _damaged(name, "its tables are not those of its format")


@contextmanager
def _claimed(path: Path, name: PathLike | None) -> Iterator[None]:
    """SQLite's lock on a file beside the store. It ends with its process, and leaves the store open to readers."""
    lock = path.with_name(f".{path.name}.lock")
    with closing(sqlite3.connect(lock, timeout=0, isolation_level=None)) as holder:
        try:
            holder.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as failure:
            if failure.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            raise RunError(
                f"another sweep or measurement is using the store {str(name)!r}; wait for it, or name another file"
            ) from None
        try:
            yield
        finally:
            with suppress(OSError):
                lock.unlink()


@contextmanager
def _explained(name: PathLike | None) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as failure:
        code = (getattr(failure, "sqlite_errorcode", None) or sqlite3.SQLITE_CORRUPT) & 0xFF
        if code == sqlite3.SQLITE_NOTADB:
            raise _foreign(name) from failure
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_ERROR):
            raise _damaged(name, failure) from failure
        which = "the temporary store" if name is None else f"the store {str(name)!r}"
        cause = _CAUSES.get(code, "it or its folder cannot be written")
        resuming = "" if name is None else " The trials saved so far are kept, and the same command resumes from them."
        raise RunError(f"cannot use {which} ({failure}): {cause}.{resuming}") from failure
    except UnicodeDecodeError as failure:
        raise _damaged(name, failure) from failure


def _foreign(name: PathLike | None) -> BadInputError:
    return BadInputError(f"{str(name)!r} is not a capacitas store, and was left as it is; name another file")


def _damaged(name: PathLike | None, cause: object) -> BadInputError:
    return BadInputError(
        f"the store {str(name)!r} is damaged ({' '.join(str(cause).split())}), and was left as it is; "
        "restore a copy, or name another file"
    )
