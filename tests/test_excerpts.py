import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from auditor.excerpts import excerpt

ALIKE = "".join(f"compiling unit {number}\n" for number in range(2000))
VARIED = "".join(f"compiling src/{'ab'[number % 2] * (number % 90)}/errors.c\n" for number in range(2000))


def test_short_text_is_left_alone():
    assert excerpt("one\n\ntwo\n", 9) == "one\n\ntwo\n"


@pytest.mark.parametrize(
    ("noise", "line"),
    [(ALIKE, "the widget is kaput"), (VARIED, "KeyError: 'widget'"), ("x" * 9000, " fatal: no widget ")],
    ids=["in any words among like lines", "among lines that mention errors", "within one long line"],
)
def test_the_line_that_stands_out_is_kept_with_the_start_and_the_end(noise, line):
    ending = "\n" if "\n" in noise else ""
    kept = excerpt(f"first {noise}{line}{ending}{noise}last", 2000)
    assert line in kept
    assert kept.startswith("first")
    assert kept.endswith("last")


@given(st.lists(st.sampled_from(["\n", "error ", "a", "7", "b" * 400]), max_size=300).map("".join))
def test_an_excerpt_is_bounded_and_invents_nothing(text):
    kept = excerpt(text, 1500)
    assert len(kept) < 1600
    position = 0
    for piece in re.split(r"\n?\[[\d,]+ characters left out\]\n?|\n", kept):
        position = text.index(piece, position) + len(piece)
