import pytest

from auditor.outputs import compare


@pytest.mark.parametrize(
    ("shown", "real"),
    [
        ("u'hello'", "'hello'"),
        ('{"a": 1, "b": [true, null]}', "{'b': [True, None], 'a': 1}"),
        ("{'a': 1}", "{'a': 1, 'added_later': 2}"),
        ("{'at': '2014-08-17T14:54:16+00:00'}", "{'at': '2026-01-02T03:04:05.678'}"),
        ("3.14", "3.141592653589793"),
        ("['b', 'a']", "['a', 'b']"),
        ("<Box object at 0x10a>", "<acme.Box object at 0x7f3>"),
        ("saved /home/ana/out.txt in 0.12s", "saved /workspace/repo/out.txt in 3.50s"),
        ("acme 1.2.3", "acme 4.5.6"),
        ("[1, 2, ...]", "[1, 2, 3, 4]"),
        ("'hello'", "hello"),
        ("Ready", "Loading\nReady"),
    ],
)
def test_harmless_differences_are_tolerated(shown, real):
    assert compare(shown, real) in ("same", "abridged", "other_layout")


@pytest.mark.parametrize(
    ("shown", "real"),
    [
        ("41", "42"),
        ("True", "False"),
        ("3.14", "3.16"),
        ("'hello-world'", "'hello_world'"),
        ('{"name": "Ana Lima"}', "{'name': 'Ana'}"),
        ("{'title': 1}", "{'name': 1}"),
        ("[1, 2]", "[1, 2, 3]"),
        ("Total: 12 items", "Total: 13 items"),
        ("Point(x=1, y=2)", "Point(x=1, y=3)"),
    ],
)
def test_a_value_that_really_differs_is_noticed(shown, real):
    assert compare(shown, real) == "differs"


@pytest.mark.parametrize(
    ("shown", "real", "result"),
    [
        ("Hello world", "Goodbye moon", "unlike"),
        ("7", "", "unlike"),
        ("[1, 2]", "<generator object pairs at 0x7f3>", "unlike"),
        ("Saved four notes ...", "Nothing to do", "unlike"),
        ("Saved four notes ...", "Saved four notes and a list", "same"),
        ("Saved four notes ...", "Saved five notes and a list", "abridged"),
        ("Saved four notes", "Saved five notes and a list", "other_layout"),
    ],
)
def test_output_of_another_shape_is_wrong_only_if_it_is_nothing_like_the_pages(shown, real, result):
    assert compare(shown, real) == result


@pytest.mark.parametrize(
    ("shown", "real"),
    [
        (r"{ url: 'a\/b', said: 'it\'s \"so\"', ok: true, }", r"""{"url":"a/b","said":"it's \"so\"","ok":true}"""),
        (r"{ face: '\ud83d\ude00' /* a grin */ }", '{"face":"😀"}'),
    ],
)
def test_a_javascript_literal_is_read_as_javascript_reads_it(shown, real):
    assert compare(shown, real) == "same"
    assert compare(shown, real.replace('":"', '":"x')) == "differs"
