"""Reads the files that an audit adds to the workspace, from beside its TOML file, leaving out private ones."""

import hashlib
import io
import os
import tarfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from auditor.config.tables import Runtime
from auditor.ecosystems import ECOSYSTEMS
from auditor.ecosystems.protocol import Ecosystem
from auditor.errors import UsageError
from auditor.gitignore import IgnoredFiles, repository_of

MAX_FILES = 2000
MAX_BYTES = 16 * 2**20
MAX_CHECKOUT_FILES = 20_000
MAX_CHECKOUT_BYTES = 60 * 2**20

_HARMLESS_DOTFILES = """
    .claude-plugin .editorconfig .env.example .gitignore .gitkeep .mcp.json .node-version .nvmrc .python-version
    .babelrc .browserslistrc .npmignore .swcrc
"""
_SIGNS_OF_RESULTS = ("journey.jsonl", "runs/*/journey.jsonl")


class File(NamedTuple):
    data: bytes
    executable: bool = False


Files = dict[str, File]
"""Files by their relative path."""


class Additions(NamedTuple):
    template: Files
    agents_md: str
    skills: dict[str, Files]
    """Keyed by folder name, as `plugins` is."""
    plugins: dict[str, Files]
    checkout: Files

    @property
    def digest(self) -> str | None:
        folders = {"": self.template, "/": self.checkout, **self.skills, **self.plugins}
        files = sorted((name, path, file.data) for name, folder in folders.items() for path, file in folder.items())
        return hashlib.sha256(repr([self.agents_md, files]).encode()).hexdigest() if any(self) else None


def read_additions(runtime: Runtime, base: Path) -> Additions:
    """Reads the audit's template, instructions, skills and plugins. Raises `UsageError` naming the key at fault."""
    try:
        skills = _folders("skills", runtime.skills, base)
        for name in (name for name, files in skills.items() if "SKILL.md" not in files):
            raise UsageError(f"runtime.skills: {name} holds no SKILL.md; name each skill's own folder")
        return Additions(
            template=_folder("template", runtime.template, base) if runtime.template else {},
            agents_md=_instructions(base / runtime.agents_md, base) if runtime.agents_md else "",
            skills=skills,
            plugins=_folders("plugins", runtime.plugins, base),
            checkout=_checkout(base / Path(runtime.checkout).expanduser()) if runtime.checkout else {},
        )
    except OSError as error:
        raise UsageError(f"{error.filename}: {error.strerror}") from None


def read_source(folder: Path) -> Files:
    """Reads a product's source as a checkout is read, whatever its language."""
    if not folder.is_dir():
        raise UsageError(f"SOURCE: there is no folder {folder}. For a repository on the web, clone it first")
    try:
        return _folder("checkout", ".", folder, MAX_CHECKOUT_FILES, MAX_CHECKOUT_BYTES)
    except OSError as error:
        raise UsageError(f"{error.filename}: {error.strerror}") from None
    except UsageError as error:
        raise UsageError(str(error).replace("runtime.checkout", "SOURCE", 1)) from None


def packed(files: Mapping[str, File]) -> bytes:
    """Packs the files into a tar archive, so that they reach a sandbox in one transfer."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for path, file in files.items():
            member = tarfile.TarInfo(path)
            member.size, member.mode = len(file.data), 0o755 if file.executable else 0o644
            archive.addfile(member, io.BytesIO(file.data))
    return buffer.getvalue()


def ecosystem_of_checkout(files: Files, preferred: Ecosystem | None = None) -> tuple[Ecosystem, bool] | None:
    """Also says whether it is already built. A repository may hold a manifest for its docs' tools too."""
    for ecosystem in filter(None, [preferred, *ECOSYSTEMS]):
        if packager := ecosystem.packager:
            if len(files) == 1 and next(iter(files)).endswith(packager.archive_suffix):
                return ecosystem, True
            if not files.keys().isdisjoint(packager.manifests):
                return ecosystem, False
    return None


def confine_checkout(runtime: Runtime, base: Path) -> None:
    """A file from someone else must not send other projects' source into a sandbox."""
    if runtime.checkout:
        _confined("checkout", base / Path(runtime.checkout).expanduser(), repository_of(base.resolve()) or base)


def _checkout(path: Path) -> Files:
    if not path.exists():
        raise UsageError(f"runtime.checkout: there is no {path}")
    if path.is_file() and path.stat().st_size > MAX_CHECKOUT_BYTES:
        raise UsageError(f"runtime.checkout: {path} is over {MAX_CHECKOUT_BYTES >> 20} MiB")
    names = [path] if path.is_file() else path.iterdir()
    if not ecosystem_of_checkout({name.name: File(b"") for name in names}):
        raise UsageError(f"runtime.checkout: {path} is neither the source nor a build of a Python or npm package")
    if path.is_file():
        return {path.name: File(path.read_bytes())}
    return _folder("checkout", ".", path, MAX_CHECKOUT_FILES, MAX_CHECKOUT_BYTES)


def _folders(key: str, paths: tuple[str, ...], base: Path) -> dict[str, Files]:
    folders = {(base / path).resolve().name: _folder(key, path, base) for path in paths}
    if len(folders) < len(paths):
        raise UsageError(f"runtime.{key}: two folders have the same name")
    return folders


def _folder(key: str, path: str, base: Path, max_files: int = MAX_FILES, max_bytes: int = MAX_BYTES) -> Files:
    root = _confined(key, base / path, base)
    if not root.is_dir():
        raise UsageError(f"runtime.{key}: {path} is not a folder")
    files: Files = {}
    size = 0
    ignored = IgnoredFiles(root)
    for found in _visible(root, ignored):
        if key == "checkout" and found.is_symlink() and not _is_a_plain_file_in(root, found):
            continue  # Repositories link to folders, and to what only a build makes.
        real = _confined(key, found, base)
        if not real.is_file() or _is_private(real.name):
            raise UsageError(f"runtime.{key}: {found} is neither an ordinary file nor a link to a visible one")
        if real in ignored:
            continue
        size += real.stat().st_size
        if size > max_bytes or len(files) == max_files:
            raise UsageError(f"runtime.{key}: {path} holds over {max_files:,} files or {max_bytes >> 20} MiB")
        data = real.read_bytes()
        # Leave out audit files, so that the reader never sees the checks.
        if not (real.suffix == ".toml" and b"validation_commands" in data):
            files[found.relative_to(root).as_posix()] = File(data, bool(real.stat().st_mode & 0o100))
    if not files:
        raise UsageError(f"runtime.{key}: {path} holds no file that can be copied")
    return files


def _visible(folder: Path, ignored: IgnoredFiles) -> Iterator[Path]:
    if any(any(folder.glob(sign)) for sign in _SIGNS_OF_RESULTS):
        return
    for entry in sorted(folder.iterdir()):
        if not _is_private(entry.name) and entry not in ignored:
            yield from _visible(entry, ignored) if entry.is_dir() and not entry.is_symlink() else [entry]


def _is_a_plain_file_in(root: Path, link: Path) -> bool:
    real = Path(os.path.realpath(link))
    return real.is_relative_to(root) and real.is_file() and not _is_private(real.name)


def _is_private(name: str) -> bool:
    return name.startswith(".") and name not in _HARMLESS_DOTFILES.split()


def _confined(key: str, path: Path, base: Path) -> Path:
    real = Path(os.path.realpath(path))
    if not real.is_relative_to(base.resolve()):
        raise UsageError(f"runtime.{key}: {path} leads outside {base.resolve()}")
    if not real.exists():
        raise UsageError(f"runtime.{key}: there is no {path}")
    return real


def _instructions(named: Path, base: Path) -> str:
    file = _confined("agents_md", named, base)
    if named.is_symlink() and file in IgnoredFiles(named.parent.resolve()):
        raise UsageError(f"runtime.agents_md: {named.name} is a link to a file that Git ignores")
    if not file.is_file() or _is_private(file.name) or file.stat().st_size > MAX_BYTES:
        raise UsageError(f"runtime.agents_md: {file.name} is not a visible file of at most {MAX_BYTES >> 20} MiB")
    try:
        return file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise UsageError(f"runtime.agents_md: {file.name} is not UTF-8 text; save it as UTF-8") from None
