"""PDQ hashes of pictures."""

import os
from collections.abc import Iterable
from typing import Any, ClassVar, Literal, overload

import numpy as np
from numpy.typing import NDArray

from tamis import _native
from tamis._errors import ImageError
from tamis._values import Path, count, display, is_instance, path_of, thread_count, wrong_type


class Pdq:
    """The PDQ hash of a picture. Searches take it as a query. Its `repr` shows only the quality."""

    MIN_QUALITY: ClassVar[int] = _native.MIN_QUALITY
    """Pictures of a lower quality resemble each other, and should not be matched."""

    def __init__(self, _hashes: bytes, _quality: int, /) -> None:
        self._hashes, self._quality = _hashes, _quality

    @property
    def hash(self) -> NDArray[np.uint8]:
        """Its 32 bytes."""
        return np.frombuffer(self._hashes, np.uint8, 32)

    @property
    def hex(self) -> str:
        """The 64 hex digits that PDQ tools exchange."""
        return self._hashes[:32].hex()

    @property
    def quality(self) -> int:
        """How much detail the picture has, from 0 to 100."""
        return self._quality

    @property
    def orientations(self) -> NDArray[np.uint8]:
        """The hashes of the picture as it is, turned and mirrored, with shape (8, 32)."""
        return np.frombuffer(self._hashes, np.uint8).reshape(8, 32)

    def __eq__(self, other: object) -> bool:
        return vars(self) == vars(other) if isinstance(other, Pdq) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._hashes)

    def __repr__(self) -> str:
        return f"<tamis.Pdq of quality {self._quality}>"


def pdq(image: Path | bytes | NDArray[np.uint8], *, max_pixels: int = _native.MAX_PIXELS) -> Pdq:
    """Hashes a picture: a path, the bytes of a file, or pixels.

    Pixels are a uint8 array with shape (height, width) or (height, width, channels), where the channels are grey,
    grey and alpha, RGB or RGBA. A file that cannot be decoded, or has more than `max_pixels`, raises `ImageError`.
    """
    if isinstance(image, str | os.PathLike):
        return pdq_many([image], max_pixels=max_pixels)[0]
    if isinstance(image, bytes | bytearray | memoryview):
        return Pdq(*_native.pdq_of_bytes(bytes(image), count("max_pixels", max_pixels)))
    return Pdq(*_native.pdq_of_pixels(pixels_of(image)))


@overload
def pdq_many(
    paths: Iterable[Path], *, skip_invalid: Literal[False] = ..., max_pixels: int = ..., threads: int | None = ...
) -> list[Pdq]: ...
@overload
def pdq_many(
    paths: Iterable[Path], *, skip_invalid: bool, max_pixels: int = ..., threads: int | None = ...
) -> list[Pdq | None]: ...
def pdq_many(
    paths: Iterable[Path],
    *,
    skip_invalid: bool = False,
    max_pixels: int = _native.MAX_PIXELS,
    threads: int | None = None,
) -> list[Pdq] | list[Pdq | None]:
    """Hashes files on every core. With `skip_invalid`, one that cannot be read or decoded gives `None`."""
    if isinstance(paths, str | bytes) or not isinstance(paths, Iterable):
        raise wrong_type("paths", "an iterable of paths", paths)
    names = [path_of("paths", path) for path in paths]
    outcomes = _native.pdq_of_files(names, count("max_pixels", max_pixels), thread_count(threads))
    for name, outcome in zip(names, outcomes, strict=True):
        if isinstance(outcome, str) and not skip_invalid:
            os.stat(name)  # For the usual OSError.
            raise ImageError(f"{display(name)!r}: {outcome}")
    return [None if isinstance(outcome, str) else Pdq(*outcome) for outcome in outcomes]


def pixels_of(image: Any) -> NDArray[np.uint8]:
    if is_instance(image, "PIL.Image", "Image"):
        if image.mode in ("I", "F") or image.mode.startswith("I;"):
            # Pillow would clip such values to 255, not scale them.
            raise ValueError(f"image: expected 8 bits a channel, not mode {image.mode!r}; pass the file's path")
        # Otherwise a palette's indices would pass for grey, and CMYK for RGBA.
        image = np.asarray(image if image.mode == "L" else image.convert("RGB"))
    if not isinstance(image, np.ndarray):
        raise wrong_type("image", "a path, the bytes of a file, or a uint8 array of pixels", image)
    if image.dtype != np.uint8:
        raise TypeError(f"image: expected an array of dtype uint8, not {image.dtype}")
    pixels = image[:, :, np.newaxis] if image.ndim == 2 else image
    if pixels.ndim != 3 or not 1 <= pixels.shape[2] <= 4:
        raise ValueError(f"image: expected shape (height, width) or (height, width, 1 to 4), not {image.shape}")
    if pixels.size == 0:
        raise ValueError(f"image: expected at least one pixel, not shape {image.shape}")
    return np.ascontiguousarray(pixels)
