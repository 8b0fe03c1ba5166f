"""The scratch folder in which a page's samples run."""

import os
import shutil
import subprocess
from pathlib import Path

from pages import ROOT

BUILT = Path(os.environ["TAMIS_BUILT"])
CRS = Path(os.environ["TAMIS_TEST_DATA"], "crs") if os.environ.get("TAMIS_TEST_DATA") else None
FILES = Path(__file__).with_name("files")
PATIENCE = 300


class Folder:
    """Looks like a clone after a release build, and holds the files that the samples name."""

    def __init__(self, path: Path, crs: Path | None = None) -> None:
        """Without `crs`, one rule stands in for the Core Rule Set."""
        self.path, self.crs = path, crs
        shutil.copytree(FILES, path, dirs_exist_ok=True)
        shutil.copytree(ROOT / "corpora" / "hashes", path, dirs_exist_ok=True)
        shutil.copy(ROOT / "corpora" / "traffic" / "session.har", path)
        for name in "bindings", "corpora":
            self.link(name, ROOT / name)
        for name in "tamis", "libtamis.so", "libtamis.a":
            self.link(f"target/release/{name}", BUILT / name)
        if crs:
            shutil.rmtree(path / "crs" / "rules")
            self.link("crs/rules", crs / "rules")
            self.link("crs/crs-setup.conf", crs / "crs-setup.conf")
            self.link("modsecurity.conf", crs / "base.conf")
        self.environment = os.environ | {
            "HOME": str(path),
            "PATH": f"{path}/bin:{path}/target/release:{os.environ['PATH']}:/usr/sbin:/sbin",
            "CARGO_TARGET_DIR": f"{path}/target",
            "PREFIX": f"{path}/usr",
            "PKG_CONFIG_PATH": f"{path}/usr/lib/pkgconfig",
            "LD_LIBRARY_PATH": f"{path}/usr/lib",
        }
        self.link("matches.jsonl", path / "traffic.jsonl")
        self.link("new-rules.yaml", path / "new.yaml")
        self.run("tamis hash build monday.xml -o provider.idx")

    def link(self, name: str, target: Path) -> None:
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).unlink(missing_ok=True)
        (self.path / name).symlink_to(target)

    def write(self, name: str, text: str) -> str:
        (self.path / name).write_text(text, encoding="utf-8")
        return name

    def start(self, line: str) -> subprocess.Popen[str]:
        """Has bash run a line, with its two outputs as one."""
        return subprocess.Popen(
            ["bash", "-o", "pipefail", "-c", line],
            cwd=self.path,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )

    def run(self, line: str, statuses: tuple[int, ...] = (0,)) -> str:
        process = self.start(line)
        try:
            output = process.communicate(timeout=PATIENCE)[0]
        finally:
            process.kill()
        assert process.returncode in statuses, f"$ {line}\n{output}"
        return output
