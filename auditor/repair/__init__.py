"""Looks for the smallest change to the docs that makes a failing step pass. No file of the user's is touched.

`candidates` and `agent_changes` propose changes, `guards` refuses cheats, and `fix_search` decides what to try.
"""

from auditor.repair.documents import Documents
from auditor.repair.fix_search import find_cures
from auditor.repair.readers_parts import find_readers_parts

__all__ = ["Documents", "find_cures", "find_readers_parts"]
