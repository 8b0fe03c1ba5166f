"""Runs the command that is being described."""

import os
import shlex
import subprocess
from pathlib import Path

TAMIS = Path(os.environ["TAMIS_BUILT"]).resolve() / "tamis"
STORED = Path(__file__).resolve().parent / "stored"
RULES = (
    "--rules rules.yaml --rules export.json --rules older-export.json --rules expression.txt --rules seclang.conf"
    " --lists lists.json --list retired=retired.txt --fields fields.json --image-index spam=hashes.csv"
)


def run(arguments: str, status: int = 0) -> str:
    """The standard output of a run in the folder of stored files."""
    words = shlex.split(arguments)
    done = subprocess.run([TAMIS, *words], cwd=STORED, capture_output=True, encoding="utf-8", check=False)
    if done.returncode != status:
        raise SystemExit(f"tamis {arguments}\nended with status {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout
