"""Every command and code sample of the README and the manual works. A page's samples run in order, in one folder."""

from pathlib import Path

import pytest

from blocks import ELSEWHERE, RUNNERS
from commands import commands_under, flags, help_of
from folder import CRS, Folder
from pages import PAGES, ROOT, links, samples

# Unoptimised, it takes seconds to load.
ABOUT_THE_CRS = ["docs/analysis.md", "docs/modsecurity.md"]
OTHER_PROGRAMS_FLAGS = {"--num-callers", "--add-dynamic-module", "--with-compat", "--with-threads", "--locked"}


@pytest.mark.parametrize("page", PAGES)
def test_something_runs_every_block(page: str) -> None:
    unknown = [it for it in samples(page) if it.kind not in RUNNERS and page not in ELSEWHERE.get(it.kind, ())]
    assert not unknown, "mark each with a kind of tests/manual/blocks.py"


@pytest.mark.parametrize("page", PAGES)
def test_the_samples_work(page: str, tmp_path: Path) -> None:
    run_samples(page, Folder(tmp_path))


@pytest.mark.skipif(CRS is None, reason="needs TAMIS_TEST_DATA")
@pytest.mark.parametrize("page", ABOUT_THE_CRS)
def test_the_samples_work_with_the_core_rule_set(page: str, tmp_path: Path) -> None:
    run_samples(page, Folder(tmp_path, CRS))


def run_samples(page: str, folder: Folder) -> None:
    for sample in samples(page):
        if sample.title:
            folder.write(sample.title, sample.text)
        if sample.kind in RUNNERS:
            try:
                RUNNERS[sample.kind](folder, sample.text)
            except Exception as error:
                raise AssertionError(f"the sample at {sample.place} fails") from error


@pytest.mark.parametrize("page", PAGES)
def test_the_flags_exist(page: str) -> None:
    named = flags(" ".join(it.text for it in samples(page) if it.kind == "inline" and it.text.startswith("--")))
    unknown = named - flags(" ".join(map(help_of, commands_under("tamis")))) - OTHER_PROGRAMS_FLAGS
    assert not unknown


@pytest.mark.parametrize("page", PAGES)
def test_the_links_lead_to_files(page: str) -> None:
    targets = [link.partition("#")[0] for link in links(page) if "://" not in link]
    assert not [target for target in targets if not ((ROOT / page).parent / target).exists()]
