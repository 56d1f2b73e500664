"""The resources that one local sandbox may use."""

from dataclasses import dataclass

from auditor.sandbox.guest.wire import MAX_TUNNELS


@dataclass(frozen=True, kw_only=True)
class Limits:
    memory_bytes: int = 4 * 2**30
    disk_bytes: int = 4 * 2**30
    """For each of /workspace and /tmp. Both are held in memory, so nothing is left to delete."""
    shared_memory_bytes: int = 256 * 2**20
    checkpoint_bytes: int = 2 * 2**30
    """For all of a sandbox's checkpoints together, which are held in memory too."""
    service_bytes: int = 2 * 2**30
    """For the memory and the files of each service's container together."""
    processes: int = 1024
    """Threads count too."""
    cpus: int = 2

    @property
    def max_tasks(self) -> int:
        """The kernel's task limit, with room for the supervisor's threads and for a burst between its checks."""
        return self.processes + 2 * MAX_TUNNELS + 64
