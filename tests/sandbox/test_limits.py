import pytest

from auditor.errors import FileError
from auditor.sandbox.limits import Limits
from auditor.sandbox.terminal import Terminal

EAT_MEMORY = """python -c 'import time; kept = b"x" * 300_000_000; time.sleep(60)'"""


@pytest.fixture
def small(backend, open_sandbox):
    limits = Limits(memory_bytes=150 * 2**20, disk_bytes=8 * 2**20, processes=48)
    return Terminal(sandbox := open_sandbox(type(backend)(limits=limits))), sandbox


def test_a_fork_bomb_is_stopped_and_the_sandbox_goes_on(small):
    terminal, _ = small
    assert terminal.run("bomb() { bomb | bomb & }; bomb; sleep 60", timeout=60).limit == "processes"
    after = terminal.run("until (( $(pgrep -c bash) < 4 )); do sleep 0.05; done", timeout=30)
    assert after.exit_code == 0


def test_a_command_that_eats_memory_is_stopped_and_its_neighbour_spared(small):
    terminal, _ = small
    neighbour = terminal.start("sleep 60")
    result = terminal.run(EAT_MEMORY, timeout=60)
    assert (result.exit_code, result.limit) == (137, "memory")
    assert terminal.poll(neighbour).exit_code is None
    assert terminal.run("false", timeout=30).limit == ""
    assert terminal.poll(terminal.start(EAT_MEMORY), wait=60).limit == "memory"


SHARED_MEMORY = {
    "memfd": "file = libc.memfd_create(b'x', 0); [os.write(file, bytes(2**20)) for _ in range(300)]",
    "System V": "[libc.shmdt(ctypes.c_void_p(ctypes.memset(attach(), 1, 2**20))) for _ in range(300)]",
}
WITH_LIBC = """
import ctypes, mmap, os, time
libc = ctypes.CDLL(None)
libc.shmat.restype = ctypes.c_void_p
attach = lambda: libc.shmat(libc.shmget(0, 2**20, 0o600), None, 0)
"""
HELD_AND_MAPPED = """
os.truncate(file := libc.memfd_create(b"x", 0), 100 * 2**20)
mapped = mmap.mmap(file, 0)
[mapped.write(bytes(2**20)) for _ in range(100)]
time.sleep(0.3)
"""


@pytest.mark.parametrize("kind", SHARED_MEMORY)
def test_shared_memory_that_no_process_has_mapped_counts_and_is_freed(small, kind):
    terminal, _ = small
    result = terminal.run("python", timeout=30, stdin=f"{WITH_LIBC}{SHARED_MEMORY[kind]}; time.sleep(60)".encode())
    assert (result.exit_code, result.limit) == (137, "memory")
    assert terminal.run("python", timeout=30, stdin=f"{WITH_LIBC}{HELD_AND_MAPPED}".encode()).exit_code == 0


def test_a_full_workspace_is_named_and_can_be_emptied(small):
    terminal, sandbox = small
    assert terminal.run("cd ~; cat /dev/zero > filler", timeout=60).limit == "disk"
    with pytest.raises(FileError) as raised:
        sandbox.write("more", bytes(2**16))
    assert raised.value.problem == "no_space"
    assert terminal.run("rm filler && echo room > file", timeout=30).exit_code == 0
