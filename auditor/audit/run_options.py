"""What a run needs besides its audit."""

import threading
from dataclasses import dataclass, field
from pathlib import Path

from auditor.credentials import Credentials
from auditor.docs import Browser
from auditor.experiments.sharing import Experiments
from auditor.journey.log import Listener
from auditor.models import Allowance
from auditor.shared_installs import SharedSandboxes


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    base: Path = Path()
    """The folder that a local `docs_url` starts from."""
    credentials: Credentials = field(default_factory=Credentials)
    fix: bool = False
    fail_under: int = 0
    """The least score that exits with 0. It is stored with the run."""
    listener: Listener | None = None
    """Called with each event, redacted, as it is recorded. It must not block."""
    cancel: threading.Event = field(default_factory=threading.Event)
    """Set it, from any thread, to end the run with a partial report."""
    docs: Browser | None = None
    """A browser that several runs share, so that each page is fetched once."""
    allowance: Allowance | None = None
    """A dollar cap that several runs share."""
    sandboxes: SharedSandboxes | None = None
    """Shared by the pages of a site, so that an install is made once."""
    experiments: Experiments = field(default_factory=Experiments)
    """Shared by repeats, so that the checks are tried beforehand, and the control replayed, once."""
