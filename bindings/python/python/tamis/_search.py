"""The searches of an index."""

import math
import numbers
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tamis import _native
from tamis._hashes import Hashes, Labels, labels_of, rows_of
from tamis._values import count, thread_count, wrong_type

Integers: TypeAlias = NDArray[np.int64]
Threshold: TypeAlias = float | Literal["default"] | None


class Searchable:
    """The methods of `HashIndex` that search it."""

    @property
    def _current(self) -> _native.Index:
        raise NotImplementedError

    @property
    def kind(self) -> str:
        """`"l2-144"` or `"pdq"`."""
        return self._current.kind()

    def nearest(
        self,
        queries: Hashes,
        *,
        threshold: Threshold = "default",
        threshold_squared: int | None = None,
        labels: Labels = (),
        exclude_labels: Labels = (),
        threads: int | None = None,
    ) -> tuple[Integers, Integers]:
        """The position of each query's nearest entry, and its squared distance (for PDQ, bits); -1 where none matches.

        Ties go to the earliest entry.

        Args:
            queries: A uint8 array with a hash in each row. One hash counts as one row.
            threshold: The greatest distance that matches: by default 220, or 31 bits for PDQ. `None` is no limit.
            threshold_squared: The exact integer form, in place of `threshold`.
            labels: Search only the entries that have one of these. Case is ignored, and `A1` means `x=A1` too.
            exclude_labels: Search only the entries that have none of these.
            threads: How many to use; by default one for each core.
        """
        search = self._search(threshold, threshold_squared, labels, exclude_labels, threads)
        return search.nearest(rows_of("queries", queries, self.kind))

    def nearest_k(
        self,
        queries: Hashes,
        k: int,
        *,
        threshold: Threshold = "default",
        threshold_squared: int | None = None,
        labels: Labels = (),
        exclude_labels: Labels = (),
        threads: int | None = None,
    ) -> tuple[Integers, Integers]:
        """As `nearest`, for up to `k` entries, nearest first: two arrays with shape (n, k), padded with -1."""
        rows, k = rows_of("queries", queries, self.kind), count("k", k, 1)
        positions, squared = np.full((2, len(rows), k), -1, np.int64)
        search = self._search(threshold, threshold_squared, labels, exclude_labels, threads)
        offsets, hits = search.several(rows, k)
        is_hit = np.arange(k) < np.diff(offsets)[:, np.newaxis]
        positions[is_hit], squared[is_hit] = hits
        return positions, squared

    def all(
        self,
        queries: Hashes,
        *,
        threshold: Threshold = "default",
        threshold_squared: int | None = None,
        labels: Labels = (),
        exclude_labels: Labels = (),
        threads: int | None = None,
    ) -> tuple[Integers, Integers, Integers]:
        """As `nearest`, for every hit: the query's row, the entry's position and the squared distance of each.

        Hits come in the order of the queries, and nearest first for each.
        """
        rows = rows_of("queries", queries, self.kind)
        search = self._search(threshold, threshold_squared, labels, exclude_labels, threads)
        offsets, (positions, squared) = search.several(rows, None)
        return np.repeat(np.arange(len(rows), dtype=np.int64), np.diff(offsets)), positions, squared

    def any(
        self,
        queries: Hashes,
        *,
        threshold: Threshold = "default",
        threshold_squared: int | None = None,
        labels: Labels = (),
        exclude_labels: Labels = (),
        threads: int | None = None,
    ) -> NDArray[np.bool_]:
        """As `nearest`, but only whether each query has a match."""
        search = self._search(threshold, threshold_squared, labels, exclude_labels, threads)
        return search.any(rows_of("queries", queries, self.kind))

    def _search(
        self,
        threshold: Threshold,
        threshold_squared: int | None,
        labels: Labels,
        exclude_labels: Labels,
        threads: int | None,
    ) -> _native.Search:
        if isinstance(threshold, str) and threshold == "default":
            distance = None
        elif threshold_squared is not None:
            raise TypeError("expected threshold or threshold_squared, not both")
        elif isinstance(threshold, numbers.Real | None) and not isinstance(threshold, bool):
            distance = math.inf if threshold is None else float(threshold)
        else:
            raise wrong_type("threshold", "a number, or None for no limit", threshold)
        squared = None if threshold_squared is None else count("threshold_squared", threshold_squared)
        filters = labels_of("labels", labels), labels_of("exclude_labels", exclude_labels)
        return _native.Search(self._current, distance, squared, *filters, thread_count(threads))
