"""Finds the local files that Git ignores. They are private: none is shown to a reader, stored or uploaded."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from functools import cache, cached_property
from itertools import pairwise
from pathlib import Path

from auditor.errors import GitError

_TIMEOUT_SECONDS = 30
_ANY_NAME = "any-name-at-all"


def repository_of(folder: Path) -> Path | None:
    return next((each for each in (folder, *folder.parents) if _holds(each, ".git")), None)


class IgnoredFiles:
    """The files that Git ignores, tested with `path in ignored`.

    The path must have no symlink before its last part. The test raises GitError if Git fails.

    `chosen` is the folder that the user named. If it lies in an ignored folder, as a built site does, only the rules
    written inside that folder apply there.
    """

    def __init__(self, chosen: Path) -> None:
        self._chosen = chosen
        self._top = _top_of(chosen)
        self._tree = cache(WorkTree)

    def __contains__(self, path: Path) -> bool:
        trees = self._trees_over(path.parent)
        if any(outer.ignores(inner.top) for outer, inner in pairwise(trees)):
            return True
        return any(tree.ignores(path) for tree in trees) and not trees[-1].tracks(path)

    def _trees_over(self, folder: Path) -> list["WorkTree"]:
        """Returns the work trees that contain the folder, outermost first, since repositories can be nested."""
        trees: list[WorkTree] = []
        for step in _down(self._top if folder.is_relative_to(self._top) else _top_of(folder), folder):
            if not trees or _holds(step, ".git"):
                trees.append(self._tree(step))
            if self._chosen.is_relative_to(step) and trees[-1].ignores_all_in(step):
                # Some generators write a .gitignore of `*` into their output.
                trees = [] if self._tree(step).ignores_all_in(step) else [self._tree(step)]
        return trees


class WorkTree:
    """A folder as Git sees it. If it is not a repository it tracks nothing, but its .gitignore files still count."""

    def __init__(self, top: Path) -> None:
        self.top = top
        self._matches: dict[Path, bool] = {}
        self._ignores_all: dict[Path, bool] = {}

    @cached_property
    def tracked(self) -> list[str]:
        """The tracked files, as POSIX paths relative to the top folder."""
        return self._git(["ls-files", "-z"]) if self._is_repository else []

    def tracks(self, path: Path) -> bool:
        """True for a tracked file, and for a folder that contains one."""
        return path.relative_to(self.top).as_posix() in self._tracked_with_folders

    def ignores(self, path: Path) -> bool:
        return any(self._matches_a_rule(step) and not self.tracks(step) for step in _down(self.top, path)[1:])

    def ignores_all_in(self, folder: Path) -> bool:
        if folder not in self._ignores_all:
            entries = (folder / name for name in [_ANY_NAME, *_names_in(folder)] if name != ".git")
            # A file such as .gitkeep may be tracked only to keep the folder.
            contents = (path for path in entries if not path.name.startswith(".") or os.path.isdir(path))  # noqa: PTH112
            self._ignores_all[folder] = all(map(self.ignores, contents))
        return self._ignores_all[folder]

    @cached_property
    def _tracked_with_folders(self) -> set[str]:
        paths: set[str] = set()
        for path in self.tracked:
            while path and path not in paths:
                paths.add(path)
                path = path.rpartition("/")[0]
        return paths

    @cached_property
    def _is_repository(self) -> bool:
        """True even for a damaged or unreadable repository, so that Git's failure never reads as no rules."""
        marker = self.top / ".git"
        is_bare_marker = os.access(marker, os.R_OK | os.X_OK) and marker.is_dir() and not _holds(marker, "objects")
        return _holds(self.top, ".git") and not is_bare_marker

    def _matches_a_rule(self, path: Path) -> bool:
        """True if an ignore rule matches the path. Its siblings are checked too, so a folder costs one Git process."""
        if path not in self._matches:
            paths = {path, *(path.parent / name for name in _names_in(path.parent))}
            names = {f"./{each.relative_to(self.top).as_posix()}": each for each in paths}
            try:
                # With the index, Git would read a name as a pattern, and take `[a].md` for a tracked `a.md`.
                matching = set(self._git(["check-ignore", "--no-index", "--stdin", "-z"], list(names)))
            except GitError:
                if any(_holds(folder, ".git") or _holds(folder, ".gitignore") for folder in _down(self.top, path)):
                    raise
                matching = set()
            self._matches.update({each: name in matching for name, each in names.items()})
        return self._matches[path]

    def _git(self, arguments: Sequence[str], names: Sequence[str] = ()) -> list[str]:
        if self._is_repository:
            return _run_git(self.top / ".git", self.top, arguments, names)
        with tempfile.TemporaryDirectory() as empty:
            for folder in ("objects", "refs"):
                Path(empty, folder).mkdir()
            Path(empty, "HEAD").write_text("ref: refs/heads/main\n")
            return _run_git(
                Path(empty), self.top, ["-c", f"core.ignoreCase={sys.platform != 'linux'}", *arguments], names
            )


def ask_git(top: Path, *arguments: str) -> list[str]:
    """Runs Git in the repository at `top`, and returns its output split at NULs. Raises GitError."""
    return _run_git(top / ".git", top, arguments, ())


def _run_git(git_dir: Path, top: Path, arguments: Sequence[str], names: Sequence[str]) -> list[str]:
    """Runs Git and returns the names that it prints.

    It works in another user's checkout, as in a container, and never lets a repository's config start a program.
    """
    command = ["git", f"--git-dir={git_dir}", f"--work-tree={top}", "-c", "core.fsmonitor=", *arguments]
    # In a Git hook, variables name the hook's repository and index.
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_") or "_CONFIG_" in name}
    stdin = b"".join(os.fsencode(name) + b"\0" for name in names)
    try:
        done = subprocess.run(
            command,
            cwd=top,
            env=env | {"GIT_ALLOW_PROTOCOL": ""},
            input=stdin,
            capture_output=True,
            timeout=_TIMEOUT_SECONDS,
        )
    except FileNotFoundError:
        raise GitError("install Git") from None
    except (OSError, subprocess.TimeoutExpired):
        raise GitError("Git could not be run, or did not answer") from None
    complaint = done.stderr.decode(errors="replace").strip()
    # Exit code 1 means that nothing matched. An unreadable rules file only produces a warning.
    if done.returncode not in (0, 1) or ".gitignore" in complaint or "exclude" in complaint:
        raise GitError(complaint.replace(f"{top}{os.sep}", "").partition("\n")[0] or "Git failed")
    return [os.fsdecode(name) for name in done.stdout.split(b"\0") if name]


def _top_of(folder: Path) -> Path:
    """Returns the folder where ignore rules start: the repository's root, or else that of the outermost .gitignore."""
    with_rules = (each for each in reversed(folder.parents) if _holds(each, ".gitignore"))
    return repository_of(folder) or next(with_rules, folder)


def _down(top: Path, path: Path) -> list[Path]:
    return [*reversed(path.parents), path][len(top.parents) :]


def _holds(folder: Path, name: str) -> bool:
    return os.path.lexists(folder / name)


def _names_in(folder: Path) -> list[str]:
    try:
        return [entry.name for entry in folder.iterdir()]
    except OSError:
        return []
