import pytest

from auditor.diagnosis.contradictions import contradiction_findings
from auditor.docs.parsing import parse_page
from auditor.journey.inspection_events import LlmsTxtRead
from auditor.journey.run_events import PageRead
from tests.support.journeys import beginning

PAGE = "# Start\n\nRequires Python 3.10+.\n\n```sh\npip install acme-sdk==2.1 requests\n```\n"


def findings(guide):
    guide = parse_page(f"# Acme\n\n{guide}\n", "llms.txt", format="markdown")
    return contradiction_findings([beginning(), PageRead(page=parse_page(PAGE, "start.md")), LlmsTxtRead(page=guide)])


@pytest.mark.parametrize(
    ("guide", "difference", "place"),
    [
        ("Install with `pip install acme-client`.", "`acme-client` or `acme-sdk`", "start.md:6"),
        ("Install with `uv add Acme_SDK==1.4`.", "1.4 or 2.1", "start.md:6"),
        ("> Acme needs Python 3.8 or later.", "3.8 or 3.10", "start.md:3"),
    ],
)
def test_a_disagreement_shows_both_places(guide, difference, place):
    [finding] = findings(guide)
    assert (finding.place, finding.blame, finding.proven) == ("llms.txt:3", "docs", False)
    assert finding.quote in guide
    assert difference in finding.summary
    assert finding.error.startswith(place)


@pytest.mark.parametrize(
    "guide",
    [
        "Run `pip install acme-sdk`. Requires Python 3.10.2 or later.",
        "Run `pip install acme-sdk==2.1.3`.",
        "Run `npm install acme`.",
        "Run `pip install uv`.",
        "Run `pip install acme-cli` or `pip install acme-server`. The server requires Python 3.12+.",
        "Never run `pip install acme-client`.",
        "- [CLI](cli.md): Run `pip install acme-cli`. Requires Python 3.12+.",
        "Run `pip install acme`.\n\n- [The SDK](sdk.md)",
    ],
)
def test_what_can_be_true_together_is_no_disagreement(guide):
    assert findings(guide) == []
