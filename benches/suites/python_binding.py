"""Calls from Python beside the same work in Rust."""

import importlib
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from .common import BUILT, DATA, PROFILE, ROOT, cached, generated, row, table

ROUNDS = int(os.environ.get("TAMIS_ROUNDS", "9"))
THREADS = sorted({1, os.cpu_count() or 1})
ENTRIES, QUERIES = 1_000_000, 20_000

Pass = Callable[[int], tuple[float, int]]


def build() -> tuple[Any, str]:
    """The package, imported, and the path of the Rust program."""
    command = ["cargo", "build", "--quiet", "--profile", PROFILE, "-p", "tamis-python", "--lib", "--bench=baseline"]
    environment = os.environ | {"PYO3_BUILD_EXTENSION_MODULE": "1"}
    output = subprocess.check_output([*command, "--message-format=json-render-diagnostics"], cwd=ROOT, env=environment)
    built = [json.loads(line) for line in output.splitlines()]
    package = BUILT / "python" / "tamis"
    shutil.rmtree(package, ignore_errors=True)
    shutil.copytree(ROOT / "bindings" / "python" / "python" / "tamis", package, ignore=shutil.ignore_patterns("*.so"))
    shutil.copy(BUILT / "libtamis_python.so", package / "_native.abi3.so")
    sys.path.insert(0, str(package.parent))
    return importlib.import_module("tamis"), next(it["executable"] for it in built if it.get("executable"))


@contextmanager
def rust(*command: object) -> Iterator[Callable[[str], Pass]]:
    """Gives the Rust program's passes by name."""
    with subprocess.Popen(list(map(str, command)), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def one_pass(name: str, threads: int) -> tuple[float, int]:
            assert process.stdin and process.stdout
            print(name, threads, file=process.stdin, flush=True)
            seconds, checksum = process.stdout.readline().split()
            return float(seconds), int(checksum)

        yield lambda name: partial(one_pass, name)


def python(call: Callable[..., Any], checksum: Callable[[Any], int]) -> Pass:
    def one_pass(threads: int) -> tuple[float, int]:
        start = time.perf_counter()
        answer = call(threads=threads)
        return time.perf_counter() - start, checksum(answer)

    return one_pass


def microseconds(passes: list[Pass], threads: int, items: int) -> list[float]:
    """The best of each for one item. They take turns, so that a busy spell slows all alike."""
    rounds = [[one_pass(threads) for one_pass in passes] for _ in range(ROUNDS)]
    if len({checksum for each in rounds for _, checksum in each}) != 1:
        raise SystemExit("Python's answers are not Rust's")
    return [min(seconds for seconds, _ in each) / items * 1e6 for each in zip(*rounds, strict=True)]


def matches(verdicts: Iterable[Any]) -> int:
    return sum(len(verdict.matched) for verdict in verdicts)


def beside(native: float, ours: float) -> str:
    return f"{ours:.2f} ({native / ours:.0%})"


def rules_rows(tamis: Any, baseline: str, name: str, path: Path, count: int) -> tuple[str, float, float]:
    """Prints the rows of batch calls, and gives that of single calls."""
    traffic, rules = generated(".jsonl", "requests", count, 1), tamis.RuleSet.load(path)
    dicts = [json.loads(line) for line in traffic.read_bytes().splitlines()]
    rows = pa.Table.from_struct_array(pa.array(dicts))
    label = python(partial(rules.label, rows), lambda it: sum(map(len, it["matched"].to_pylist())))
    many = python(partial(rules.evaluate_many, dicts), matches)
    each = python(lambda threads: matches(map(rules.evaluate, dicts)), int)
    with rust(baseline, "rules", path, traffic) as in_rust:
        for threads in THREADS:
            native, *others = microseconds([in_rust("built"), in_rust("building"), label, many], threads, count)
            row(name, threads, f"{native:.2f}", *(beside(native, other) for other in others))
        native, single = microseconds([in_rust("built"), each], 1, count)
    return name, native, single


def hash_rows(tamis: Any, baseline: str, kind: str, width: int) -> None:
    rng = np.random.default_rng(1)
    hashes = rng.integers(0, 256, (ENTRIES, width), np.uint8)
    queries = rng.integers(0, 256, (QUERIES, width), np.uint8)
    queries[::10] = hashes[rng.integers(0, ENTRIES, QUERIES // 10)] ^ (rng.random((QUERIES // 10, width)) < 0.5)
    queries_path = cached(f"python-queries-{kind}.bin", lambda file: file.write(queries.tobytes()))
    path = DATA / f"python-{kind}.tamis"
    tamis.HashIndex(hashes).save(path)
    index = tamis.HashIndex.open(path)
    nearest = python(partial(index.nearest, queries), lambda it: int(it[0][it[0] >= 0].sum()))
    with rust(baseline, "hashes", path, queries_path) as in_rust:
        for threads in THREADS:
            native, ours = microseconds([in_rust("nearest"), nearest], threads, QUERIES)
            row(f"1M `{kind}` hashes", threads, f"{native:.2f}", beside(native, ours))
    path.unlink()


def run() -> None:
    tamis, baseline = build()
    workloads = [(f"{count:,} rules", generated(".json", "rules", count, 1), 20_000) for count in (10, 1000, 10_000)]
    if data := os.environ.get("TAMIS_TEST_DATA"):
        workloads.append(("Core Rule Set, level 1", Path(data).resolve() / "crs" / "pl1.conf", 2000))
    else:
        print("The Core Rule Set is skipped: TAMIS_TEST_DATA is not set.\n")

    table("Rules", "Threads", "Rust, µs", "Rust, building requests", "`label`, a table", "`evaluate_many`, dicts")
    singles = [rules_rows(tamis, baseline, *workload) for workload in workloads]
    print()
    table("Rules", "Rust, µs", "`evaluate` on a dict, µs", "Added, µs")
    for name, native, ours in singles:
        row(name, f"{native:.2f}", f"{ours:.2f}", f"{ours - native:.2f}")
    print()
    table("Index", "Threads", "Rust, µs", "`nearest`")
    hash_rows(tamis, baseline, "l2-144", 144)
    hash_rows(tamis, baseline, "pdq", 32)
