"""What the tests share."""

import json
import os
import re
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[3]
CORPORA = ROOT / "corpora"
STARTER = CORPORA / "rules" / "starter.yaml"

RATE_LIMIT = {
    "id": "limit",
    "action": "block",
    "expression": 'http.request.uri.path eq "/login"',
    "ratelimit": {"characteristics": ["ip.src"], "period": 60, "requests_per_period": 2, "mitigation_timeout": 60},
}


def json_lines(path):
    return [json.loads(line) for line in path.read_text("utf-8").split("\n") if line]


def samples(page, for_spark=False):
    """The Python on a page, as one program."""
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    return "\n".join(block for block in blocks if ("tamis.spark" in block) == for_spark)


@cache
def generated(arguments):
    command = [sys.executable, ROOT / "benches" / "workloads" / "generate.py", *arguments.split()]
    return subprocess.check_output(command, text=True)


def third_party(name):
    if not os.environ.get("TAMIS_TEST_DATA"):
        pytest.skip("TAMIS_TEST_DATA is not set")
    return Path(os.environ["TAMIS_TEST_DATA"], name)


def planted(width, entries=600, queries=90):
    """Hashes with duplicates, and queries of which two in three are near one."""
    rng = np.random.default_rng(width)
    hashes = rng.integers(0, 256, (entries, width), np.uint8)
    hashes[-40:] = hashes[:40]
    near = hashes[rng.integers(0, 80, queries)] ^ (rng.random((queries, width)) < 0.3).astype(np.uint8)
    near[::3] = rng.integers(0, 256, near[::3].shape, np.uint8)
    return hashes, near


def scan(hashes, queries, limit):
    """Each query's hits as (measure, position), by a plain scan."""
    for query in queries:
        if hashes.shape[1] == 32:
            measures = np.unpackbits(hashes ^ query, axis=1).sum(axis=1)
        else:
            measures = ((hashes.astype(int) - query) ** 2).sum(axis=1)
        yield sorted((int(measure), at) for at, measure in enumerate(measures) if measure <= limit)
