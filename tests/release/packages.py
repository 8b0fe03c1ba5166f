"""Packages the published crates, checks that each is whole, and unpacks them as a workspace in the folder named.

It also fails if one of them, or a binding, is locked to a version of a crate that has been yanked.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

# The repository is two folders above each crate.
REACHES_OUT = re.compile(r'CARGO_MANIFEST_DIR[^;]*\.\./\.\.|"[^"]*\.\./(corpora|docs|fuzz)\b')


def package_crates(names: list[str]) -> None:
    command = ["cargo", "package", "--locked", "--allow-dirty", "--no-verify", *(f"--package={it}" for it in names)]
    # Cargo asks the registry about each locked version, but only warns, and not when it is quiet.
    environment = os.environ | {"CARGO_TERM_QUIET": "false"}
    ran = subprocess.run(command, env=environment, stderr=subprocess.PIPE, text=True, check=False)
    assert ran.returncode == 0, ran.stderr
    yanked = {line for line in ran.stderr.splitlines() if "is yanked" in line}
    assert not yanked, "\n".join(sorted(yanked))


def main(workspace: Path) -> None:
    metadata = json.loads(subprocess.check_output(["cargo", "metadata", "--format-version=1", "--no-deps"]))
    published = [it for it in metadata["packages"] if it["publish"] != []]
    package_crates([*(it["name"] for it in published), "tamis-c", "tamis-python"])
    packages = Path(metadata["target_directory"], "package")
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
        if any(it["name"] == "barbacane-libinjection" and it["kind"] is None for it in package["dependencies"]):
            assert "Nick Galbreath" in (crate / "LICENSE-libinjection").read_text(), f"{name} lacks that notice"
        for source in crate.rglob("*.rs"):
            assert not REACHES_OUT.search(source.read_text()), f"{source} reads outside its crate: exclude it"
        manifest += f'{package["name"]} = {{ path = "{name}" }}\n'
    (workspace / "Cargo.toml").write_text(manifest)
    shutil.copy("Cargo.lock", workspace)
    print("Packaged:", *(package["name"] for package in published))


main(Path(sys.argv[1]))
