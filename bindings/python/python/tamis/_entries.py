"""The entries of an index, and the counts that a change returns."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Summary:
    """How many entries a change touched, and in what way."""

    added: int
    replaced: int
    unchanged: int
    removed: int
    disabled: int
    enabled: int
    unknown: int
    """Ids to remove, disable or enable that named no entry."""


@dataclass(frozen=True)
class Entry:
    """An entry of an index. Its `repr` leaves out the hash."""

    id: str
    position: int
    labels: list[str]
    is_disabled: bool
    hash: NDArray[np.uint8] = field(repr=False, compare=False)
