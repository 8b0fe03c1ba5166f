"""The examples in `--help` work, as do the completions and the man pages."""

import re
from pathlib import Path

import pytest

import commands
from commands import commands_under, flags, help_of
from folder import Folder

COMMANDS = commands_under("tamis")


def examples(words: str) -> list[str]:
    section = help_of(words).partition("\nExamples:\n")[2]
    found = re.findall(r"^  # .*\n  (.*)\n(?:\n|\Z)", section, re.MULTILINE)
    assert found and len(found) == section.count("  # "), f"the examples are missing, or too wide:\n{section}"
    return found


@pytest.mark.parametrize("words", COMMANDS)
def test_each_command_has_examples_that_work(words: str, tmp_path: Path) -> None:
    folder = Folder(tmp_path)
    # It is damaged, to show that in the guide.
    (tmp_path / "uploads" / "g.jpg").unlink()
    assert any(words in line for line in examples(words))
    for line in examples(words):
        commands.run(folder, line)


def test_each_command_has_a_man_page_with_its_flags_and_examples(tmp_path: Path) -> None:
    folder = Folder(tmp_path)
    folder.run("tamis man -o 'new folder/man1' && tamis man | cmp - 'new folder/man1/tamis.1'")
    for words in COMMANDS:
        render = f"groff -man -ww -Tascii -P-cbou -rLL=300n 'new folder/man1/{words.replace(' ', '-')}.1'"
        assert folder.run(f"{render} >/dev/null") == ""
        page = folder.run(render)
        assert flags(help_of(words)) <= flags(page)
        assert set(examples(words)) <= {line.strip() for line in page.splitlines()}
    assert "cannot write rules.yaml/tamis.1" in folder.run("tamis man -o rules.yaml", statuses=(2,))


def test_bash_completes_commands_and_flags(tmp_path: Path) -> None:
    folder = Folder(tmp_path)
    for typed, completed in ("hash bu", "build"), ("eval --only", "--only-matches"):
        previous, last = typed.split()
        state = f"COMP_WORDS=(tamis {typed}) COMP_CWORD=2"
        line = f"source <(tamis completions bash); {state}; _tamis tamis {last} {previous}; echo ${{COMPREPLY[@]}}"
        assert folder.run(line) == f"{completed}\n"


@pytest.mark.parametrize("shell", ["bash", "elvish", "fish", "powershell", "zsh"])
def test_each_shell_gets_a_script_and_a_closed_pipe_is_no_error(shell: str, tmp_path: Path) -> None:
    folder = Folder(tmp_path)
    assert "only-matches" in folder.run(f"tamis completions {shell}")
    assert folder.run(f"tamis completions {shell} | true") == ""
