import os
from pathlib import Path

from hypothesis import HealthCheck, settings

# Each module under support/ brings its own fixtures.
pytest_plugins = [f"tests.support.{module.stem}" for module in sorted(Path(__file__).parent.glob("support/*.py"))]

# The tests' made-up hosts are on loopback, even for a developer who works behind a proxy.
os.environ["no_proxy"] = f"{os.environ.get('no_proxy') or os.environ.get('NO_PROXY', '')},.test,.example".lstrip(",")

settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow])
settings.load_profile("seeded")
