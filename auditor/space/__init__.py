"""The Gradio app. On a Space it is restricted and has sign-in; elsewhere it serves local runs on loopback."""

import os
from pathlib import Path

from auditor.errors import UsageError

LIBRARY_SETTINGS = {
    # Importing smolagents would otherwise load a project's .env file, tokens and all.
    "PYTHON_DOTENV_DISABLED": "1",
    "GRADIO_ANALYTICS_ENABLED": "False",
    # Gradio would otherwise sum up its last 10,000 events after each one, for a dashboard that is turned off.
    "GRADIO_ANALYTICS_CACHE_FREQUENCY": str(10**12),
}


def launch(folder: Path = Path("audit-results"), *, port: int | None = None, always_local: bool = False) -> None:
    """Serves until interrupted. `folder` holds the local app's runs."""
    os.environ.update(LIBRARY_SETTINGS)
    try:
        from auditor.space.web_server import serve
    except ModuleNotFoundError as error:
        raise UsageError(
            f"the app needs {error.name}: add the space extra: in a clone, pipx install --force '.[space]'"
        ) from None
    from auditor.space.settings import Settings

    serve(Settings.from_environment(os.environ, folder, port=port, always_local=always_local))
