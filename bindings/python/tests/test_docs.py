"""The examples in docstrings, in the manual and in the notebook all run."""

import doctest
import inspect
import sys

import nbclient
import nbformat
import numpy as np
import pytest

import tamis
from support import ROOT, samples

PAGES = ["README.md", "docs/python.md", "bindings/python/README.md"]
PUBLIC = [getattr(tamis, name) for name in tamis.__all__ if callable(getattr(tamis, name))]


def test_docstrings():
    runner = doctest.DocTestRunner()
    for thing in tamis, *PUBLIC:
        for test in doctest.DocTestFinder().find(thing, module=False, globs=vars(tamis) | {"np": np}):
            runner.run(test)
    assert runner.tries > 0 and runner.failures == 0


@pytest.mark.parametrize("thing", PUBLIC, ids=lambda it: it.__name__)
def test_all_that_is_public_is_documented(thing):
    members = [getattr(thing, name) for name in set(dir(thing)) - set(dir(Exception)) if name[0] != "_"]
    methods = [it for it in members if callable(it) or inspect.isdatadescriptor(it)]
    assert all(it.__doc__ for it in [thing, *methods])


@pytest.mark.parametrize("page", PAGES)
def test_the_samples_of(page, monkeypatch, tmp_path):
    (tmp_path / "corpora").symlink_to(ROOT / "corpora")
    monkeypatch.chdir(tmp_path)
    assert samples(page)
    exec(samples(page), {})  # noqa: S102


def test_no_other_page_has_a_sample():
    pages = [str(it.relative_to(ROOT)) for pattern in ("*.md", "docs/**/*.md") for it in ROOT.glob(pattern)]
    assert [page for page in pages if samples(page) and page not in PAGES] == []
    # test_spark.py runs these.
    assert [page for page in {*pages, *PAGES} if samples(page, for_spark=True)] == ["docs/python.md"]


def test_the_notebook(monkeypatch):
    path = ROOT / "bindings" / "python" / "examples" / "hunt.ipynb"
    notebook = nbformat.read(path, 4)
    monkeypatch.setenv("PATH", sys.prefix + "/bin", prepend=":")
    nbclient.execute(notebook, cwd=path.parent, timeout=300, startup_timeout=300)
    assert any("image/png" in output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", []))
