import pytest

from auditor.drafting.texts import line_to_expect


@pytest.mark.parametrize(
    ("shown", "printed", "text"),
    [
        ("Files: 3\nSize:   7 GB", "Files: 3\nSize: 7 GB", "Size: 7 GB"),
        ("Files: 3\nSize: 7 GB", "Files: 3\nSize: 8 GB", "Files: 3"),
        ("Files: 3\n...\n╭─ Done ─╮", None, "Files: 3"),
        ("=== 2 passed in 0.12s ===", "===== 2 passed in 0.31s =====", "2 passed in"),
        ("acme 1.2.3\n2024-01-05", "acme 1.2.3\n2024-01-05", ""),
    ],
)
def test_the_text_to_look_for_is_shown_and_printed_and_steady(shown, printed, text):
    assert line_to_expect(shown, printed) == text
