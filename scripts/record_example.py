"""Records the app's example again: runs the test that audits its page as the Space does, and keeps the journey.

The one change made to the journey is that the hosts of this machine's package sources are replaced, since a company's
mirror is nobody else's business.
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

from auditor.reports.folder import JOURNEY
from auditor.sandbox.package_settings import read_package_settings
from auditor.sandbox.package_sources import PackageSources
from auditor.space import example

REPOSITORY = Path(__file__).parents[1]
TEST = "tests/space/test_example.py::test_the_space_proves_and_patches_the_examples_fault"
STAND_IN = "package-source.invalid"


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        test = subprocess.run([sys.executable, "-m", "pytest", "-q", "--basetemp", scratch, TEST], cwd=REPOSITORY)
        recorded = next(Path(scratch).rglob(JOURNEY), None)
        if test.returncode or not recorded:
            sys.exit("The test failed or was skipped, so the example stays as it was.")
        journey = recorded.read_bytes()
    settings = read_package_settings()
    hosts = {urlsplit(source.url).hostname or "" for source in settings.sources} | set(PackageSources(settings).relayed)
    for host in sorted(filter(None, hosts), key=len, reverse=True):
        journey = journey.replace(f"//{host}".encode(), f"//{STAND_IN}".encode())
    example.JOURNEY.write_bytes(journey)
    print(f"Wrote {example.JOURNEY}")


if __name__ == "__main__":
    main()
