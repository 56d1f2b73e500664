"""Reads docs from local source files, before any site generator has built them."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from auditor.docs.confinement import Confinement, is_file
from auditor.docs.html_signs import refuse_if_unreadable
from auditor.docs.parsing import format_of, parse_page
from auditor.errors import GitError, PageError, UsageError
from auditor.page import Page

_SOURCE_SUFFIXES = (".md", ".mdx", ".markdown", ".rst", ".ipynb")
_SUFFIXES = (*_SOURCE_SUFFIXES, ".html", ".htm")
_FOLDER_PAGES = ("index", "readme")
_START_PAGES = (*_FOLDER_PAGES, "quickstart", "gettingstarted", "getstarted", "introduction", "intro", "tutorial")
_TEXT_DOCUMENTS = ("readme", "install", "llms")
_NOT_DOCS = {"node_modules", "site-packages", "venv", "__pycache__", "vendor", "_build", "build", "dist", "site"}
_NEVER_DOCS = {"node_modules", "site-packages", "__pycache__", "_build"}
_GENERATOR_CONFIGS = ("mkdocs.y*ml", "conf.py", "docusaurus.config.*", ".vitepress", "book.toml", "_config.yml")
_MAKES_PAGES = re.compile(r"gen-files|hooks:|monorepo|multirepo|autosummary|autoapi|apidoc|typedoc|openapi")


class LocalSource:
    def __init__(self, path: Path) -> None:
        self._files = Confinement(path)
        self._named_file = self._files.named_file

    @property
    def root(self) -> Path:
        """The folder that the names of pages start from."""
        return self._files.root

    def start(self) -> str:
        if self._named_file:
            return self._files.name_of(self._named_file)
        folder = self._files.folder
        for place in (folder, folder / "docs", folder / "doc", folder / "source"):
            if page := self._page_in(place, _START_PAGES):
                return self._files.name_of(page)
        documents = self._documents_in(folder)
        if len(documents) == 1:
            return self._files.name_of(documents[0])
        such_as = f", such as {documents[0].name}" if documents else ""
        raise UsageError(f"the folder {folder.name} has no index, README or quickstart; name the first page{such_as}")

    def load(self, url: str) -> Page:
        path = self._find(url)
        if not self._is_document(path):
            raise PageError(url, "not_a_document", "only Markdown, MDX, reST, HTML and notebooks are served")
        name = self._files.name_of(path)
        page = parse_page(
            self._files.read(path, name), name, format=format_of(name) or format_of(url), include=self.include
        )
        if page.format == "html":
            refuse_if_unreadable(page)
        return page

    def listing(self) -> Iterator[str]:
        for top in dict.fromkeys([self._files.folder, self._files.root]):
            for folder, subfolders, _ in os.walk(top):
                wanted = (name for name in subfolders if name not in _NOT_DOCS and not name.startswith("."))
                subfolders[:] = sorted(wanted, key=lambda name: (not name.startswith("doc"), name))
                yield from map(self._files.name_of, self._documents_in(Path(folder)))

    def pages_in(self, top: Path) -> list[str]:
        """Lists every page in and below a folder. Beside sources, HTML is a template or was built from them."""
        names = []
        for folder, subfolders, _ in os.walk(self._files.checked(top, top.name)):
            inner = (Path(folder, name) for name in sorted(subfolders) if name not in _NEVER_DOCS)
            subfolders[:] = [each.name for each in inner if self._is_served(each) and not is_file(each / "pyvenv.cfg")]
            pages = (path for path in self._documents_in(Path(folder)) if path.stem.lower() != "llms")
            names += [self.name_of(path) for path in pages if self._is_served(path)]
        sources = [name for name in names if format_of(name) != "html"]
        return list(dict.fromkeys(sources if any(format_of(name) not in ("text", None) for name in sources) else names))

    def name_of(self, path: Path) -> str:
        """Returns the name of the page at a path. Raises PageError if it is off limits."""
        return self._files.name_of(self._files.checked(path, path.name))

    def llms_txt(self) -> Page | None:
        for folder in self._files.up_from(self._files.folder):
            with suppress(PageError):
                return self.load(self._files.name_of(folder / "llms.txt"))
        return None

    def include(self, target: str, including: str) -> tuple[str, str]:
        """Returns an included file's path and text, looking beside the page (Sphinx) and then above it (MkDocs)."""
        refusal = None
        for folder in self._files.up_from((self._files.root / including).parent):
            try:
                path = self._files.checked(folder / target.lstrip("/"), target)
            except PageError as error:
                refusal = refusal or error
                continue
            if is_file(path):
                return self._files.name_of(path), self._files.read(path, target)
        raise refusal or PageError(target, "refused", "no such file was found beside the page or above it")

    def _find(self, url: str) -> Path:
        from_site_root = url.startswith("/")
        # We cannot know which folder becomes the site's root, so each one above the docs is tried.
        folders = self._files.up_from(self._files.folder) if from_site_root else [self._files.root]
        for folder in folders:
            path = self._files.checked(folder / url.lstrip("/"), url)
            if found := self._file_meant_by(path):
                return self._files.checked(found, url)
        if os.path.isdir(path):  # noqa: PTH112
            raise PageError(url, "not_a_document", "it is a folder with no index or README")
        is_entry = self._files.root / url == self._named_file
        if is_entry or (not from_site_root and self._is_surely_missing(path)):
            raise PageError(url, "not_found", "there is no such file")
        raise PageError(url, "refused", "no file has this name, though the built site may have such a page")

    def _file_meant_by(self, path: Path) -> Path | None:
        if is_file(path):
            return path
        if path.suffix.lower() in _SOURCE_SUFFIXES:
            return None
        stem = re.sub(r"\.html?$", "", path.name)
        spellings = (path.parent / f"{stem}{suffix}" for suffix in _SUFFIXES if path != self._files.root)
        return next(filter(is_file, spellings), None) or self._page_in(path, _FOLDER_PAGES)

    def _is_surely_missing(self, path: Path) -> bool:
        if path.suffix.lower() not in _SOURCE_SUFFIXES or re.search(r"[{}$@<*]", self._files.name_of(path)):
            return False
        if self._is_ignored(path, in_doubt=True):  # A build may write it.
            return False
        # Outside a repository we may have been handed one page without its neighbours.
        if not (self._files.root / ".git").exists() and self._named_file:
            return False
        folders = [folder for folder in self._files.up_from(path.parent) if os.path.isdir(folder)]  # noqa: PTH112
        if any(not any(folder.iterdir()) for folder in folders):  # A submodule that is not checked out.
            return False
        places = dict.fromkeys([*folders, *self._files.up_from(self._files.folder)])
        configs = [config for place in places for pattern in _GENERATOR_CONFIGS for config in place.glob(pattern)]
        if any(self._makes_pages(config) for config in configs):
            return False
        # Generators also look for a page from the top of the docs, and under another suffix.
        return not configs or all(Path(name).stem != path.stem for name in self.listing())

    def _makes_pages(self, config: Path) -> bool:
        try:
            return not is_file(config) or bool(_MAKES_PAGES.search(self._files.read(config, config.name)))
        except PageError:
            return True

    def _page_in(self, folder: Path, stems: tuple[str, ...]) -> Path | None:
        documents = {re.sub(r"[^a-z]", "", path.stem.lower()): path for path in reversed(self._documents_in(folder))}
        return next((documents[stem] for stem in stems if stem in documents), None)

    def _documents_in(self, folder: Path) -> list[Path]:
        try:
            paths = sorted(folder.iterdir(), key=lambda path: (path.suffix not in _SOURCE_SUFFIXES, path.name))
        except OSError:
            return []
        documents = (path for path in paths if self._is_document(path) and not path.name.startswith("."))
        # If Git cannot say, list the file anyway, so that reading it reports the problem.
        return [path for path in documents if is_file(path) and not self._is_ignored(path, in_doubt=False)]

    def _is_served(self, path: Path) -> bool:
        try:
            return not self._is_ignored(self._files.checked(path, path.name), in_doubt=False)
        except PageError:
            return False

    def _is_ignored(self, path: Path, *, in_doubt: bool) -> bool:
        try:
            return self._files.is_ignored(path)
        except GitError:
            return in_doubt

    def _is_document(self, path: Path) -> bool:
        """True for a documentation file. Most .txt files are not, since they hold data or even keys."""
        suffix = path.suffix.lower()
        return suffix in _SUFFIXES or (
            suffix in ("", ".txt") and (path.stem.lower() in _TEXT_DOCUMENTS or path == self._named_file)
        )
