"""Decides which local files a page may include, or a reader may be shown."""

import os
import re
from pathlib import Path

from auditor.docs import page_limits
from auditor.docs.source import size_limit, too_large
from auditor.errors import GitError, PageError
from auditor.gitignore import IgnoredFiles, repository_of

_AUDIT_KEYS = re.compile(r"\b(validation_commands|docs_url)\b")
_RESULT_NAMES = {
    *("report.md", "report.html", "scorecard.json", "journey.jsonl", "summary.json", "summary.md", "fix.patch"),
    *("pages", "previous", "runs", "junit.xml", "opinions"),
}


class Confinement:
    def __init__(self, docs: Path) -> None:
        """`docs` is the file or folder that the user named."""
        is_folder = docs.is_dir()
        self.folder = (docs if is_folder else docs.parent).resolve()
        """The docs' own folder, with symlinks resolved."""
        self.root = repository_of(self.folder) or self.folder
        self.named_file = None if is_folder else self.folder / docs.name
        self._ignored = IgnoredFiles(self.folder)

    def name_of(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def up_from(self, folder: Path) -> list[Path]:
        return [each for each in (folder, *folder.parents) if each.is_relative_to(self.root)]

    def checked(self, path: Path, name: str) -> Path:
        """Resolves a path, which need not exist, and raises PageError if it is off limits.

        `name` is used in the error.
        """
        try:
            name.encode()  # A name that is not Unicode could not be stored with the results.
            real = Path(os.path.realpath(path))
            # At a symlink loop realpath stops resolving, and what it leaves may still lead outside.
            if "\0" in str(real) or os.path.realpath(real) != str(real):
                raise ValueError(real)
        except ValueError as error:
            raise PageError(name, "refused", "it is not a valid path") from error
        if not real.is_relative_to(self.root):
            raise PageError(name, "refused", "it is outside the docs' repository or folder")
        for step in self.up_from(real)[:-1]:
            # The user chose the path to the docs themselves, so it may be hidden, as in .github/README.md.
            if self.folder.is_relative_to(step):
                break
            if step.name.startswith("."):
                raise PageError(name, "refused", "hidden files are not served")
            if self._is_a_result(step):
                raise PageError(name, "refused", "an audit's results are not served")
        return real

    def is_ignored(self, path: Path) -> bool:
        """Whether Git ignores a checked path, which need not exist. Raises GitError."""
        return path != self.named_file and path in self._ignored

    def read(self, path: Path, name: str) -> str:
        """Reads a path that has been checked. Raises PageError for an ignored file or an audit's config."""
        try:
            if self.is_ignored(path):
                raise PageError(name, "refused", "Git ignores it, so it is kept private")
            with path.open("rb") as file:
                content = file.read(size_limit(name) + 1)
            if len(content) > size_limit(name):
                raise too_large(name)
            text = content.decode("utf-8-sig")
        except GitError as error:
            raise PageError(name, "refused", str(error)) from error
        except OSError as error:
            raise PageError(name, "refused", f"it cannot be read: {error.strerror}") from error
        except UnicodeDecodeError as error:
            raise PageError(name, "refused", "it is not saved as UTF-8") from error
        if path.suffix.lower() == ".toml" and _AUDIT_KEYS.search(text):
            raise PageError(name, "refused", "an audit's config is not served")
        return text

    def _is_a_result(self, path: Path) -> bool:
        """True for a results folder, or for a result that was written straight into a folder of docs."""
        return _holds_results(path) or (path.name.lower() in _RESULT_NAMES and _holds_results(path.parent))


def _holds_results(folder: Path) -> bool:
    if is_file(folder / "journey.jsonl"):
        return True
    if not is_file(folder / "summary.json"):
        return False
    try:
        with (folder / "summary.json").open("rb") as summary:
            return b'"runs"' in summary.read(page_limits.PAGE_BYTES)
    except OSError:
        return True


def is_file(path: Path) -> bool:
    """Like `Path.is_file`, but False for a name that is too long or a folder that may not be entered."""
    return os.path.isfile(path)  # noqa: PTH113
