"""Showing text that came from users or from the chain."""

import html
import re

import streamlit as st

from dashboard.links import url
from engine.wording import short

_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
# Links, icons, emoji and arrows are found after escapes are undone, so only an invisible space stops them.
_FOUND_LATER = re.compile(
    r"(?<=:)(?=\S*:|//|material)|(?<=www)(?=\.)|(?=@)|(?<=[-<>~])(?=[-=>])", re.IGNORECASE
)
_TIME_OF_DAY = re.compile(r"\d\d:\d\d:\d\d")


def plain(text: object) -> str:
    """`text` as one line of Markdown that shows it literally. Nearly every Streamlit label is Markdown."""
    words = (
        word if _TIME_OF_DAY.fullmatch(word) else _FOUND_LATER.sub("\u200b", word)
        for word in str(text).split()
    )
    return _PUNCTUATION.sub(r"\\\g<0>", " ".join(words))


def address(name: str, *, linked: bool = False, large: bool = False) -> None:
    """An account or hash, shortened, with a button that copies it whole."""
    whole, shown = html.escape(name), html.escape(short(name))
    label = (
        f'<a href="{html.escape(url("account", account=name))}" title="{whole}">{shown}</a>'
        if linked
        else f'<span title="{whole}">{shown}</span>'
    )
    button = f'<button data-copy="{whole}" aria-label="Copy {whole}">Copy</button>'
    st.html(f'<span class="address{" large" if large else ""}">{label}{button}</span>', width="content")
