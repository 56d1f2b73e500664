"""Reads the files that an audit adds to the workspace, from beside its TOML file, leaving out private ones."""

import hashlib
import io
import os
import tarfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from auditor.config.tables import Runtime
from auditor.errors import UsageError
from auditor.gitignore import IgnoredFiles

MAX_FILES = 2000
MAX_BYTES = 16 * 2**20

_HARMLESS_DOTFILES = """
    .claude-plugin .editorconfig .env.example .gitignore .gitkeep .mcp.json .node-version .nvmrc .python-version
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

    @property
    def digest(self) -> str | None:
        folders = {"": self.template, **self.skills, **self.plugins}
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
        )
    except OSError as error:
        raise UsageError(f"{error.filename}: {error.strerror}") from None


def packed(files: Mapping[str, File]) -> bytes:
    """Packs the files into a tar archive, so that they reach a sandbox in one transfer."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for path, file in files.items():
            member = tarfile.TarInfo(path)
            member.size, member.mode = len(file.data), 0o755 if file.executable else 0o644
            archive.addfile(member, io.BytesIO(file.data))
    return buffer.getvalue()


def _folders(key: str, paths: tuple[str, ...], base: Path) -> dict[str, Files]:
    folders = {(base / path).resolve().name: _folder(key, path, base) for path in paths}
    if len(folders) < len(paths):
        raise UsageError(f"runtime.{key}: two folders have the same name")
    return folders


def _folder(key: str, path: str, base: Path) -> Files:
    root = _confined(key, base / path, base)
    if not root.is_dir():
        raise UsageError(f"runtime.{key}: {path} is not a folder")
    files: Files = {}
    size = 0
    ignored = IgnoredFiles(root)
    for found in _visible(root, ignored):
        real = _confined(key, found, base)
        if not real.is_file() or _is_private(real.name):
            raise UsageError(f"runtime.{key}: {found} is neither an ordinary file nor a link to a visible one")
        if real in ignored:
            continue
        size += real.stat().st_size
        if size > MAX_BYTES or len(files) == MAX_FILES:
            raise UsageError(f"runtime.{key}: {path} holds over {MAX_FILES:,} files or {MAX_BYTES >> 20} MiB")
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
