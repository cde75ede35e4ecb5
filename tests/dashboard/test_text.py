import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from dashboard.components.text import plain
from engine.wording import number, short, usd

MARKUP = ["![x](y)", "<b>", "**", "`", "# ", "\n\n", "    ", "&amp;", "\\", "1. ", "|", "---", ":red[", "a"]


@given(st.lists(st.sampled_from(MARKUP)).map("".join).filter(str.strip))
def test_escaped_text_parses_as_one_literal_line(text):
    _, inline, _ = MarkdownIt().parse(plain(text))

    [shown] = inline.children
    assert shown.type == "text"
    assert shown.content.replace("\u200b", "") == " ".join(text.split())


@pytest.mark.parametrize(
    ("value", "text"),
    [(0, "0"), (0.012345, "0.01235"), (1234567.8, "1,234,568"), (1e59, "1e+59"), (2e-9, "2e-09")],
)
def test_numbers_of_any_size_stay_short(value, text):
    assert number(value) == text


def test_an_unknown_value_is_not_zero():
    assert [usd(None), usd(float("nan")), usd(0), usd(12.5)] == ["unpriced", "unpriced", "0 USD", "12.50 USD"]


def test_only_long_names_are_shortened():
    assert short("abcde.wam") == "abcde.wam"
    assert short("0x" + "0123456789" * 4) == "0x012345…456789"
