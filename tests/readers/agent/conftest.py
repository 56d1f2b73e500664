from contextlib import ExitStack, closing

import pytest

from auditor.config import Audit, Runtime, Target
from auditor.credentials import Credentials
from auditor.docs import open_docs
from auditor.journey.event import READER
from auditor.readers.agent.agent_reader import AgentReader

PAGE = """\
# Widgets

Make a widget, then see [the reference](reference.md).

```bash
echo widget > widget.txt
```
"""
REFERENCE = "# Reference\n\n## Sprockets\n\nA sprocket turns a widget.\n"


class Trial:
    """An agent in a real sandbox, with docs on disk and the scripted server for its model."""

    def __init__(self, folder, server, journey, open_workspaces, held):
        self.folder, self.server, self.journey = folder, server, journey
        self._open_workspaces, self._held = open_workspaces, held
        folder.mkdir()
        (folder / "start.md").write_text(PAGE)
        (folder / "reference.md").write_text(REFERENCE)

    def follow(self, *script, docs_url="start.md", credentials=None, allowance=None, with_docs=True, **keys):
        if script:
            self.server.script(*script)
        target = Target(
            name="Widgets",
            docs_url=docs_url,
            task="Make a widget.",
            success_criteria=["a widget exists"],
            validation_commands=["grep -q unseen-by-the-reader widget.txt"],
        )
        audit = Audit(target=target, runtime=Runtime(**{"model_base_url": self.server.url, "network": "none", **keys}))
        docs = self._held.enter_context(closing(open_docs(audit, self.folder)))
        self.workspace = self._held.enter_context(self._open_workspaces(audit).open(READER))
        reader = AgentReader(audit, docs, credentials or Credentials(), self.journey, allowance=allowance)
        return reader.follow(docs.entry() if with_docs else None, self.workspace)

    def every(self, kind):
        return [event for event in self.journey.events if isinstance(event, kind)]


@pytest.fixture
def trial(tmp_path, model_server, journey, open_workspaces):
    with ExitStack() as held:
        yield Trial(tmp_path / "docs", model_server, journey, open_workspaces, held)
