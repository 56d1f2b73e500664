"""Which pages have changed in Git since a commit."""

from pathlib import Path, PurePosixPath

from auditor.docs.local import LocalSource
from auditor.docs.parsing import whole_page
from auditor.errors import GitError, PageError, UsageError
from auditor.gitignore import ask_git, repository_of
from auditor.page import Page


class Changes:
    """What differs in the working tree from the commit at which this branch left `ref`, as in a pull request."""

    def __init__(self, ref: str) -> None:
        self.ref = ref
        self._by_repository: dict[Path, set[str]] = {}

    def has_file(self, file: Path) -> bool:
        top = repository_of(path := file.parent.resolve() / file.name)
        return not top or path.relative_to(top).as_posix() in self._in(top)

    def has_page(self, source: LocalSource, page: Page) -> bool:
        """True if the page's text has changed, or a file that it includes, or one that it can no longer find."""
        if not (source.root / ".git").exists():
            raise UsageError(f"--changed-since: {source.root} is not in a Git repository")
        changed, names = self._in(source.root), {page.url}

        def include(target: str, including: str) -> tuple[str, str]:
            try:
                name, text = source.include(target, including)
            except PageError:
                names.update(each for each in changed if PurePosixPath(each).name == PurePosixPath(target).name)
                raise
            names.add(name)
            return name, text

        whole_page(page, include)
        return not names.isdisjoint(changed)

    def _in(self, top: Path) -> set[str]:
        if top not in self._by_repository:
            try:
                self._by_repository[top] = self._ask(top)
            except GitError as error:
                raise UsageError(f"--changed-since: {error}") from None
        return self._by_repository[top]

    def _ask(self, top: Path) -> set[str]:
        commit = "".join(ask_git(top, "rev-parse", "-q", "--verify", "--end-of-options", f"{self.ref}^{{commit}}"))
        if not commit:
            raise GitError(f"Git does not know {self.ref}. In CI, fetch it first, as `fetch-depth: 0` does")
        # A shallow clone may lack the common ancestor. The commit itself then gives more pages, and never fewer.
        start = "".join(ask_git(top, "merge-base", commit.strip(), "HEAD")) or commit
        return {
            *ask_git(top, "diff", "--name-only", "--no-renames", "-z", start.strip(), "--"),
            *ask_git(top, "ls-files", "--others", "--exclude-standard", "-z"),
        }
