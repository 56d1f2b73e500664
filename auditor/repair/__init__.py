"""Looks for the smallest change to the docs that turns the replay from red to green. No file of the user's is touched.

`candidates` proposes changes, `edits` makes them in memory, `guards` refuses cheats, and `fix_search` tries them.
"""

from auditor.repair.documents import Documents
from auditor.repair.fix_search import find_cures, find_readers_parts

__all__ = ["Documents", "find_cures", "find_readers_parts"]
