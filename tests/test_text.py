import pytest

from auditor.text import name_lookalike


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("pip\u00a0install acme", "a no-break space (U+00A0) in place of a plain space"),
        ("pip\u2009install acme", "a typographic space (U+2009) in place of a plain space"),
        ("pip install acme\u200b", "an invisible character (U+200B)"),
        ("echo \u201chi\u201d", 'a curly quote (U+201C) in place of "'),
        ("echo 'hi\u2019", "a curly quote (U+2019) in place of '"),
        ("pip install \u2013upgrade acme", "a dash (U+2013) in place of - or --"),
        ("echo it\u2019s done \u2014 caf\u00e9", ""),
    ],
)
def test_a_character_that_only_looks_like_a_space_a_quote_or_a_hyphen_is_named(text, name):
    assert name_lookalike(text) == name
