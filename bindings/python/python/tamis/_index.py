"""An index of perceptual hashes: its entries, its changes and its file."""

import os
import pathlib
import tempfile
import threading
import warnings
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tamis import _native
from tamis._entries import Entry, Summary
from tamis._hashes import WIDTHS, Hashes, Ids, Labels, id_of, ids_of, kind_of, labels_of, rows_of
from tamis._search import Searchable
from tamis._values import Path, count, path_of, thread_count, wrong_type


class Version(NamedTuple):
    """One state of an index. It is replaced as a whole, so another thread never sees half of a change."""

    native: _native.Index
    path: str | None = None
    is_saved: bool = False


class HashIndex(Searchable):
    """Hashes of one kind, searched exactly: every answer is that of a linear scan.

    Threads can share it, and search while another changes it. It can be pickled; one that was opened from a file and
    has no unsaved change pickles as its path.

    Args:
        hashes: A uint8 array with shape (n, 144), or (n, 32) for PDQ.
        ids: An id for each hash. By default they are numbered from 0.
        labels: A label or several for each hash, such as `"category=spam"`.
        kind: `"l2-144"` or `"pdq"`, for an index that starts empty.
        threads: How many build the index; by default one for each core.

    >>> index = HashIndex(np.array([[10] * 144, [200] * 144], np.uint8))
    >>> index.nearest(np.array([[199] * 144, [100] * 144], np.uint8), threshold=220)
    (array([ 1, -1]), array([144,  -1]))
    """

    _version: Version
    _locks: dict[int, threading.Lock]

    def __init__(
        self,
        hashes: Hashes = (),
        *,
        ids: Ids | None = None,
        labels: Iterable[Labels] | None = None,
        kind: str | None = None,
        threads: int | None = None,
    ) -> None:
        if kind is not None and kind not in WIDTHS:
            raise ValueError(f"kind: expected one of {list(WIDTHS)}, not {kind!r}")
        rows = rows_of("hashes", hashes, kind)
        self._start(Version(_native.Index(kind_of(rows))))
        self.add(rows, ids=ids, labels=labels, threads=threads)

    @classmethod
    def open(cls, path: Path) -> "HashIndex":
        """Verifies an index file and maps it, so that processes share one copy."""
        path = path_of("path", path)
        return cls.__new__(cls)._start(Version(_native.Index.open(path), os.path.abspath(path), True))

    @classmethod
    def load(
        cls,
        path: Path,
        /,
        *more: Path,
        kind: str | None = None,
        format: str | None = None,
        skip_invalid: bool = False,
        min_quality: int = _native.MIN_QUALITY,
        max_record_bytes: int = _native.MAX_LIST_RECORD_BYTES,
        threads: int | None = None,
    ) -> "HashIndex":
        """Builds an index from lists of hashes, in any format that `tamis hash build` reads, and with its options."""
        names = [path_of("path", it) for it in (path, *more)]
        bounds = count("min_quality", min_quality, 0, 100), count("max_record_bytes", max_record_bytes, 1)
        native, skipped, commented_out = _native.Index.load(
            names, kind, format, bool(skip_invalid), *bounds, thread_count(threads)
        )
        if skipped:
            warnings.warn(f"invalid records skipped: {skipped}", stacklevel=2)
        if commented_out:
            warnings.warn(f"comments with a hash: {commented_out}; an id that starts with # needs quotes", stacklevel=2)
        return cls.__new__(cls)._start(Version(native))

    def save(self, path: Path) -> None:
        """Writes a file that only its owner can read, which replaces any at `path` in one step.

        Raises `HashError` if the index was opened from `path` and another writer has changed the file since.
        """
        path = path_of("path", path)
        with self._writing:
            old = self._version
            native = old.native.saved(path)
            is_origin = old.path is not None and os.path.realpath(old.path) == os.path.realpath(path)
            self._version = Version(native, old.path, old.is_saved or is_origin)

    def reload(self) -> bool:
        """Catches up with the file given to `open`. If that has changed, unsaved changes are dropped.

        An index made in any other way has no file, so it never changes.
        """
        with self._writing:
            old = self._version
            native = old.native.reloaded() if old.path else None
            if native is not None:
                self._version = Version(native, old.path, True)
            return native is not None

    def add(
        self,
        hashes: Hashes,
        *,
        ids: Ids | None = None,
        labels: Iterable[Labels] | None = None,
        threads: int | None = None,
    ) -> Summary:
        """Adds hashes in memory, all or none. One with a known id replaces that entry; those with none are numbered."""
        rows = rows_of("hashes", hashes, self.kind)
        if isinstance(labels, str) or not isinstance(labels, Iterable | None):
            raise wrong_type("labels", "a label or a list of labels for each hash", labels)
        for name, given in ("ids", ids), ("labels", labels):
            if isinstance(given, set | frozenset):
                raise wrong_type(name, "a sequence in the order of the hashes", given)
        each_id = None if ids is None else ids_of(ids)
        each_labels = None if labels is None else [labels_of("labels", it) for it in labels]
        for name, each in ("ids", each_id), ("labels", each_labels):
            if each is not None and len(each) != len(rows):
                raise ValueError(f"{name}: expected one for each of the {len(rows)} hashes, not {len(each)}")
        with self._writing:
            return self._adopt(*self._current.added(rows, each_id, each_labels, thread_count(threads)))

    def remove(self, ids: Ids) -> Summary:
        """Removes entries in memory. Those after them move to lower positions, and keep their ids."""
        with self._writing:
            return self._adopt(*self._current.edited(ids_of(ids), [], []))

    def disable(self, ids: Ids) -> Summary:
        """Keeps entries out of every answer until they are enabled, even if they are added again."""
        with self._writing:
            return self._adopt(*self._current.edited([], ids_of(ids), []))

    def enable(self, ids: Ids) -> Summary:
        """Undoes `disable`."""
        with self._writing:
            return self._adopt(*self._current.edited([], [], ids_of(ids)))

    def ids(self, positions: ArrayLike) -> NDArray[np.object_]:
        """The id at each position, and `None` for -1, in an array of the same shape."""
        array = np.asarray(positions)
        if array.size and array.dtype.kind not in "iu":
            raise TypeError(f"positions: expected integers, not {array.dtype}")
        return np.array(self._current.ids(array.astype(np.int64).ravel()), object).reshape(array.shape)

    def get(self, id: str | int) -> Entry | None:
        """The entry with this id."""
        rest = self._current.entry(id_of(id))
        return None if rest is None else Entry(id_of(id), *rest)

    def copy(self) -> "HashIndex":
        """An index that shares the entries and sees no later change. It takes no time."""
        return type(self).__new__(type(self))._start(self._version)

    @property
    def path(self) -> pathlib.Path | None:
        """The file that it was opened from."""
        return pathlib.Path(self._version.path) if self._version.path else None

    @property
    def digest(self) -> str:
        """32 hex digits that name this version of the list, whatever the order of its entries."""
        return self._current.digest()

    def _start(self, version: Version) -> "HashIndex":
        self._version, self._locks = version, {}
        return self

    @property
    def _current(self) -> _native.Index:
        return self._version.native

    @property
    def _writing(self) -> threading.Lock:
        """A lock for each process, since a fork can copy one while it is held."""
        return self._locks.setdefault(os.getpid(), threading.Lock())

    def _adopt(self, native: _native.Index, counts: list[int]) -> Summary:
        summary = Summary(*counts)
        if summary.added or summary.replaced or summary.removed or summary.disabled or summary.enabled:
            self._version = Version(native, self._version.path)
        return summary

    def __getstate__(self) -> dict[str, Any]:
        version = self._version
        if version.is_saved:
            return {"path": version.path}
        with tempfile.TemporaryDirectory() as folder:
            path = pathlib.Path(folder, "index")
            version.native.saved(str(path))
            return {"file": path.read_bytes()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "path" in state:
            self._start(HashIndex.open(state["path"])._version)
            return
        # The mapping stays valid after the file is removed.
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            path = pathlib.Path(folder, "index")
            path.write_bytes(state["file"])
            self._start(Version(_native.Index.open(str(path))))

    __copy__ = copy

    def __len__(self) -> int:
        return len(self._current)

    def __contains__(self, id: str | int) -> bool:
        return self.get(id) is not None

    def __repr__(self) -> str:
        origin = f" from {self._version.path!r}" if self._version.path else ""
        return f"<tamis.HashIndex of {len(self):,} {self.kind} hashes{origin}>"
