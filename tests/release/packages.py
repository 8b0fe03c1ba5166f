"""Unpacks the published crates from the folder PACKAGES into a new workspace, and checks that each is whole.

Usage: packages.py PACKAGES WORKSPACE
"""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

# The repository is two folders above each crate.
REACHES_OUT = re.compile(r'CARGO_MANIFEST_DIR[^;]*\.\./\.\.|"[^"]*\.\./(corpora|docs|fuzz)\b')


def main(packages: Path, workspace: Path) -> None:
    metadata = subprocess.run(["cargo", "metadata", "--format-version=1", "--no-deps"], check=True, capture_output=True)
    published = [it for it in json.loads(metadata.stdout)["packages"] if it["publish"] != []]
    workspace.mkdir()
    manifest = '[workspace]\nresolver = "3"\nmembers = ["tamis*"]\n\n[patch.crates-io]\n'
    for package in published:
        name = f"{package['name']}-{package['version']}"
        # With today's times, or Cargo would trust what it built from an earlier package.
        subprocess.run(["tar", "-xmzf", packages / f"{name}.crate", "-C", workspace], check=True)
        crate = workspace / name
        assert all(package[key] for key in ("description", "license", "rust_version")), f"{name} lacks metadata"
        for file in "LICENSE", "README.md":
            assert (crate / file).read_bytes() == Path(file).read_bytes(), f"{name} has another {file}"
        for source in crate.rglob("*.rs"):
            assert not REACHES_OUT.search(source.read_text()), f"{source} reads outside its crate: exclude it"
        manifest += f'{package["name"]} = {{ path = "{name}" }}\n'
    (workspace / "Cargo.toml").write_text(manifest)
    shutil.copy("Cargo.lock", workspace)
    print("Packaged:", *(package["name"] for package in published))


main(*map(Path, sys.argv[1:]))
