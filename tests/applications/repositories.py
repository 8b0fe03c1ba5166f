"""A git repository, and an empty one on the website to push it to."""

from pathlib import Path

from stacks import new_folder, run


class Repository:
    def __init__(self, served_folder: Path, origin: str) -> None:
        self.folder = new_folder()
        self.remote = served_folder / f"{self.folder.name}.git"
        self.url = f"{origin}/git/{self.remote.name}"
        self.git("init", "--initial-branch=main")
        self.git("init", "--bare", str(self.remote))

    def git(self, *arguments: str, **variables: str) -> str:
        settings = ["-c", "user.name=Ada", "-c", "user.email=ada@shop.test", "-c", "core.compression=0"]
        return run("git", *settings, *arguments, cwd=self.folder, env=variables).strip()

    def commit(self, content: bytes, branch: str) -> str:
        """Commits a file on a new branch, and returns the commit's id."""
        (self.folder / "file").write_bytes(content)
        self.git("add", "file")
        commit = self.git("commit-tree", "-m", "Change the file", self.git("write-tree"))
        self.git("branch", branch, commit)
        return commit
