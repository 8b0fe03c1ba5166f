"""The hosts that are given a whole exchange: the commands, Python and C."""

import importlib
import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from launch import BUILT
from table import HERE, ROOT, TABLE, Case, Configuration

SCRATCH = tempfile.TemporaryDirectory()

# What a host made of each case, by the case's id, under the names of `tamis eval --json`.
Results = dict[str, dict[str, Any]]


@dataclass(frozen=True)
class Job:
    """One configuration, the cases that a host can see, and a folder that holds their files."""

    configuration: Configuration
    cases: list[Case]
    folder: Path

    @staticmethod
    def of(configuration: Configuration, host: str) -> "Job":
        folder = Path(tempfile.mkdtemp(dir=SCRATCH.name))
        for name, text in configuration.rules.items():
            (folder / name).write_text(text)
        (folder / "corpora").symlink_to(ROOT / "corpora")
        cases = [case for case in configuration.cases if host not in case.skips]
        for case in cases:
            for kind, message in ("request", case.request), ("response", case.response):
                (folder / f"{case.id}.{kind}").write_bytes(message.head() + message.body)
        return Job(configuration, cases, folder)

    def options(self, kind: str = "cli") -> list[str]:
        return [word for setting in self.configuration.spelled_for(kind) for word in setting.split()]

    def rules(self, prefix: str) -> list[str]:
        return [prefix + name for name in self.configuration.rules]

    def output(self, command: list[Any], lines: Iterable[str]) -> list[Any]:
        """The lines of JSON that a command prints."""
        done = subprocess.run(
            command, input="\n".join(lines), cwd=self.folder, capture_output=True, text=True, check=False
        )
        # `tamis test` exits with 1 if a case fails, and says which.
        assert done.returncode == 0 or (done.returncode == 1 and done.stdout), done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]

    def tamis(self, command: str, records: Iterable[Any], rules: str = "--rules=") -> list[Any]:
        words = [BUILT / "tamis", *command.split(), "--json", *self.rules(rules), *self.options()]
        return self.output(words, map(json.dumps, records))

    def in_order(self, results: Iterable[Any]) -> Results:
        return {case.id: result for case, result in zip(self.cases, results, strict=True)}


def tamis_eval(job: Job) -> Results:
    return job.in_order(job.tamis("eval", map(Case.as_traffic, job.cases)))


def tamis_explain(job: Job) -> Results:
    return job.in_order(job.tamis("explain", [case.as_traffic()])[0] for case in job.cases)


def tamis_test(job: Job) -> Results:
    expectations = ({"action": case.expected.action, "rule": case.expected.rule} for case in job.cases)
    cases = ({"request": case.as_traffic(), "expect": it} for case, it in zip(job.cases, expectations, strict=True))
    return job.in_order(job.tamis("test", cases)[:-1])


def tamis_diff(job: Job) -> Results:
    """Against rules whose verdict no case expects, so that every verdict is printed as a change."""
    (job.folder / "old.yaml").write_text("- {id: old, action: js_challenge, expression: not ssl}")
    changes = job.tamis("diff --old=old.yaml", map(Case.as_traffic, job.cases), rules="--new=")
    return {job.cases[it["line"] - 1].id: it["new"] for it in changes}


@cache
def python_package() -> Any:
    """The package, put together from its sources and the workspace's build of its native half."""
    folder = Path(SCRATCH.name, "python")
    shutil.copytree(ROOT / "bindings/python/python/tamis", folder / "tamis", ignore=shutil.ignore_patterns("*.so"))
    (folder / "tamis" / "_native.so").symlink_to(BUILT / "libtamis_python.so")
    sys.path.insert(0, str(folder))
    return importlib.import_module("tamis")


def python(job: Job) -> Results:
    tamis, settings = python_package(), job.configuration.settings
    keywords = {name: TABLE["settings"][name].get("python") for name in settings}
    options = tamis.Options(**{keyword: settings[name] for name, keyword in keywords.items() if keyword})
    rules = tamis.RuleSet.load(*job.rules(f"{job.folder}/"), options=options)
    verdicts = (rules.evaluate(case.as_traffic()) for case in job.cases)
    return job.in_order(
        {key: getattr(it, key) for key in ("action", "status", "rule", "notice_codes")} for it in verdicts
    )


@cache
def c_program() -> Path:
    program = Path(SCRATCH.name, "c_host")
    includes = [f"-I{ROOT}/bindings/c/{it}" for it in ("include", "tests")]
    library = [f"-L{BUILT}", f"-Wl,-rpath,{BUILT}", "-ltamis"]
    strict = ["-std=c11", "-Wall", "-Wextra", "-Werror", "-pedantic"]
    subprocess.run(["cc", *strict, *includes, HERE / "c_host.c", *library, "-o", program], check=True)
    return program


def c_host(job: Job, mode: str) -> Results:
    command = [c_program(), mode, *job.rules("rules="), *job.options("api")]
    return job.in_order(job.output(command, (case.id for case in job.cases)))


def c_evaluate(job: Job) -> Results:
    return c_host(job, "evaluate")


def c_inspection(job: Job) -> Results:
    return c_host(job, "inspect")
