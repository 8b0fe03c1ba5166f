"""PDQ hashing beside the pdqhash package, and the time to load a list of a million hashes."""

import base64
import json
import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pdqhash
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT / "target" / "bench"
PROFILE = os.environ.get("TAMIS_PROFILE", "release")
BUILT = ROOT / "target" / PROFILE
ENTRIES = 1_000_000

SPELLINGS: dict[str, Callable[[int, bytes], bytes]] = {
    "bin": lambda _, hash: hash,
    "hex": lambda _, hash: hash.hex().encode() + b"\n",
    "base64": lambda _, hash: base64.b64encode(hash) + b"\n",
    "csv": lambda at, hash: f"{at},{hash.hex()},spam\n".encode(),
    "jsonl": lambda at, hash: f'{{"id":"{at}","hash":"{hash.hex()}"}}\n'.encode(),
}


def picture(width: int, height: int) -> NDArray[np.uint8]:
    """Coloured blocks under noise."""
    rng = np.random.default_rng(1)
    blocks = rng.integers(0, 224, (23, 23, 3), np.uint8)
    pixels = blocks[np.arange(height) * 23 // height][:, np.arange(width) * 23 // width]
    return np.ascontiguousarray(pixels + rng.integers(0, 32, pixels.shape, np.uint8))


def best_of(rounds: int, work: Callable[[], object]) -> float:
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def compare_hashing(width: int, height: int, rounds: int) -> None:
    pixels = picture(width, height)
    command = [str(part) for part in (BUILT / "examples" / "time_pdq", width, height, rounds)]
    digits, quality, seconds = subprocess.check_output(command, input=pixels.tobytes()).split()
    bits, peer_quality = pdqhash.compute(pixels)
    if (digits.decode(), int(quality)) != (np.packbits(bits).tobytes().hex(), peer_quality):
        raise SystemExit(f"the hashes of the {width} x {height} picture differ")
    ours, peer = float(seconds), best_of(rounds, lambda: pdqhash.compute(pixels))
    print(f"| {width} x {height} | {ours * 1e3:.2f} | {peer * 1e3:.2f} | {peer / ours:.1f} |")


def time_loading(name: str, hashes: NDArray[np.uint8]) -> None:
    path = DATA / f"list-{ENTRIES}.{name}"
    if not path.exists():
        draft = path.with_suffix(".draft")
        with draft.open("wb") as file:
            file.writelines(SPELLINGS[name](at, hash.tobytes()) for at, hash in enumerate(hashes))
        draft.rename(path)

    def load() -> None:
        command = [str(BUILT / "tamis"), "hash", "match", str(path), "--threads", "1", "--json"]
        answer = subprocess.check_output(command, input=hashes[-1].tobytes().hex().encode(), stderr=subprocess.DEVNULL)
        if [hit["id"] for hit in json.loads(answer)["matches"]] != [str(ENTRIES - 1)]:
            raise SystemExit(f"{path.name} did not give its last entry")

    print(f"| {name} | {path.stat().st_size / 1e6:.0f} | {best_of(3, load):.2f} |")


def run() -> None:
    for target in (["-p", "tamis-cli"], ["-p", "tamis-picture", "--example", "time_pdq"]):
        subprocess.run(["cargo", "build", "--quiet", "--profile", PROFILE, *target], cwd=ROOT, check=True)
    DATA.mkdir(parents=True, exist_ok=True)

    print("| Picture | tamis, ms | pdqhash, ms | Times faster |\n|---|--:|--:|--:|")
    for size in [(128, 128, 200), (512, 512, 50), (1920, 1080, 10), (4000, 3000, 4)]:
        compare_hashing(*size)

    print("\n| A million hashes as | MB | Seconds |\n|---|--:|--:|")
    hashes = np.random.default_rng(1).integers(0, 256, (ENTRIES, 144), np.uint8)
    for name in SPELLINGS:
        time_loading(name, hashes)
