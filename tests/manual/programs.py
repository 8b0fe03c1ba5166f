"""Compiles and runs the samples in Rust and C."""

import json
import shlex
import subprocess
from functools import cache

from folder import BUILT, Folder
from pages import ROOT

# What `scripts/test` has built already.
BUILD = "cargo build --locked --workspace --lib --bins --tests --examples --message-format=json"
CRATES = ("tamis", "tamis_tower", "axum", "http")


@cache
def crates() -> list[str]:
    """The arguments that let rustc find the crates that a sample may use."""
    messages = subprocess.run(BUILD.split(), cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout.splitlines()
    return [
        f"--extern={artifact['target']['name']}={file}"
        for artifact in map(json.loads, messages)
        for file in artifact.get("filenames", [])
        if artifact["target"]["name"] in CRATES and file.endswith(".rlib")
    ]


def rust(folder: Folder, text: str) -> None:
    """A sample is the body of a `main` that returns a `Result`."""
    folder.write("sample.rs", f"fn main() -> Result<(), Box<dyn std::error::Error>> {{\n{text}Ok(())\n}}\n")
    arguments = ["--edition=2024", "-Dwarnings", "-Aunused_variables", f"-Ldependency={BUILT}/deps", *crates()]
    subprocess.run(["rustc", *arguments, "-o", folder.path / "sample", folder.path / "sample.rs"], cwd=ROOT, check=True)
    folder.run("./sample")


def c(folder: Folder, text: str) -> None:
    """A sample is statements, which files/sample.c gives a compiler and a request."""
    folder.write("sample.inc", text)
    include = shlex.quote(str(ROOT / "bindings" / "c" / "include"))
    folder.run(f"cc -std=c11 -Wall -Werror -I{include} sample.c -Ltarget/release -ltamis -o sample")
    folder.run("LD_LIBRARY_PATH=target/release ./sample")
