"""Walks the folders that commands can change."""

from __future__ import annotations

import os
import stat
from contextlib import suppress
from pathlib import Path

SERVICE_DATA = "/workspace/.sandbox/services"
"""Never saved, since services start afresh."""
_USUAL_ROOTS = ("/workspace", "/tmp", "/dev/shm", "/var/tmp", "/dev/mqueue")
_KERNEL_FOLDERS = ("/proc", "/sys", "/dev")


def saved_roots() -> list[str]:
    """Returns the folders to save.

    Home and installed packages are in /workspace, and the terminal's state in /dev/shm.
    """
    return [root for root in _USUAL_ROOTS if os.path.realpath(root) == root and _is_writable(root)]


def scan(roots: list[str], found: dict[str, os.stat_result]) -> None:
    """Fills `found` with the status of all that commands could have changed, with each folder before its contents.

    A folder that its owner is locked out of is opened, and left so. Its status has the mode from before.
    """
    user = os.geteuid()
    found.update({root: os.lstat(root) for root in roots})
    folders = list(roots)
    while folders:
        folder = folders.pop()
        if is_locked(found[folder]):
            Path(folder).chmod(found[folder].st_mode | stat.S_IRWXU)
        with os.scandir(folder) as entries:
            for entry in entries:
                if entry.path == SERVICE_DATA:
                    continue
                status = entry.stat(follow_symlinks=False)
                if status.st_uid == user or (status.st_mode & stat.S_IWOTH and not entry.is_symlink()):
                    found[entry.path] = status
                    if stat.S_ISDIR(status.st_mode):
                        folders.append(entry.path)


def is_locked(status: os.stat_result) -> bool:
    return status.st_mode & stat.S_IRWXU != stat.S_IRWXU and status.st_uid == os.geteuid()


class System:
    """Other places that commands can write to, such as an image's volumes. Changes there are detected, not saved."""

    def __init__(self, saved: list[str]) -> None:
        self._skipped = {*saved, *_KERNEL_FOLDERS}
        mounts = [line.split() for line in Path("/proc/self/mounts").read_text().splitlines()]
        folders = [
            folder
            for _, folder, _, options, *_ in mounts
            if "rw" in options.split(",") and not any(f"{folder}/".startswith(f"{top}/") for top in self._skipped)
        ]
        self._writable: set[str] = set()
        while folders:
            folder = folders.pop()
            if _is_writable(folder):
                self._writable.add(folder)
            else:
                folders += [entry.path for entry in self._entries(folder) if entry.is_dir(follow_symlinks=False)]

    def fingerprint(self) -> int:
        changed_at, folders = {}, list(self._writable)
        while folders:
            for entry in self._entries(folders.pop()):
                if entry.is_dir(follow_symlinks=False):
                    changed_at[entry.path] = 0
                    folders.append(entry.path)
                else:
                    changed_at[entry.path] = entry.stat(follow_symlinks=False).st_ctime_ns
        return hash(frozenset(changed_at.items()))

    def _entries(self, folder: str) -> list[os.DirEntry[str]]:
        """Lists a folder without its bytecode, which merely running the system's Python may write."""
        with suppress(OSError), os.scandir(folder) as entries:
            return [entry for entry in entries if entry.path not in self._skipped and entry.name != "__pycache__"]
        return []


def _is_writable(path: str) -> bool:
    return os.access(path, os.W_OK, effective_ids=True)
