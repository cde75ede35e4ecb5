"""Showing text that came from users or from the chain."""

import html
import re

import streamlit as st

from engine.wording import short

_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
# Links, icons, emoji and arrows are found after escapes are undone, so only an invisible space stops them.
_FOUND_LATER = re.compile(
    r"(?<=:)(?=\S*:|//|material)|(?<=www)(?=\.)|(?=@)|(?<=[-<>~])(?=[-=>])", re.IGNORECASE
)
_TIME_OF_DAY = re.compile(r"\d\d:\d\d:\d\d")
_ESCAPED_DATE = re.compile(r"\d{4}\\-\d\d\\-\d\d")
# The only span that Markdown can make. `style.css` keeps it on one line, and its hyphens stay real ones.
_UNBROKEN = r':color[\g<0>]{background="transparent"}'


def plain(text: object) -> str:
    """`text` as one line of Markdown that shows it literally. Nearly every Streamlit label is Markdown."""
    words = (
        word if _TIME_OF_DAY.fullmatch(word) else _FOUND_LATER.sub("\u200b", word)
        for word in str(text).split()
    )
    return _ESCAPED_DATE.sub(_UNBROKEN, _PUNCTUATION.sub(r"\\\g<0>", " ".join(words)))


def address(name: str) -> None:
    """An account as a page's title: shortened, with a button that copies it whole."""
    whole = html.escape(name)
    label = f'<span title="{whole}">{html.escape(short(name))}</span>'
    button = f'<button data-copy="{whole}" aria-label="Copy {whole}">Copy</button>'
    st.html(f'<span class="address">{label}{button}</span>', width="content")
