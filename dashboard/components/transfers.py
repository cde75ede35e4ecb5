"""Tables of transfers, and the filters above them."""

from collections.abc import Callable, Iterable
from datetime import timedelta
from typing import Any, get_args

import pandas as pd
import streamlit as st
from streamlit import column_config

from dashboard.components import tables
from dashboard.components.casework import choose_case, current_casebook, done
from dashboard.components.downloads import csv_button
from dashboard.components.figures import amounts
from dashboard.components.text import plain
from dashboard.links import go
from engine import wording
from engine.investigate import Order, Selection, TransferFilter, hidden_in_words, transfer_list

PAGE_ROWS = 100
CLEARED_FILTERS: dict[str, Any] = {"days": (), "assets": [], "least": None, "also": []}
_HIDDEN_KINDS = {"call": "Calls", "dust": "Dust", "spam": "Spam"}
_ORDERS: tuple[Order, ...] = get_args(Order)


def transfer_filter(assets: pd.DataFrame, first: pd.Timestamp, last: pd.Timestamp) -> TransferFilter:
    """`assets` are the rows of `assets_moved` to choose from."""
    bound: dict[str, Any] = {"bind": "query-params"}
    dates = st.date_input(
        "Dates (UTC)", [], first.date(), last.date(), key="days", format="YYYY-MM-DD", width=235, **bound
    )
    chosen = st.multiselect("Assets", assets.asset, key="assets", placeholder="All", **bound)
    names = chosen or assets.asset[~assets.is_spam].tolist()
    in_usd = len(names) != 1 and bool(assets.is_priced.any())
    unit = "USD" if in_usd else plain(wording.short(names[0])) if len(names) == 1 else "units"
    least = st.number_input(
        f"At least ({unit})",
        0.0,
        value=None,
        step=1.0,
        format="%g",
        key="least",
        placeholder="Any",
        width=135,
        **bound,
    )
    also = st.pills(
        "Also show",
        _HIDDEN_KINDS,
        selection_mode="multi",
        format_func=_HIDDEN_KINDS.__getitem__,
        key="also",
        **bound,
    )
    return TransferFilter(
        start=dates[0] if dates else None,
        end=dates[-1] + timedelta(days=1) if dates else None,
        assets=tuple(chosen),
        min_amount=0 if in_usd else least or 0,
        min_usd=(least or 0) if in_usd else 0,
        kinds=("payment", *also),
    )


def browse_transfers(selection: Selection, key: str, account: str, most_rows: int = 12) -> None:
    """Any number of an account's transfers, a page at a time."""
    with st.container(horizontal=True, vertical_alignment="center"):
        order = st.segmented_control(
            "Order",
            _ORDERS,
            default=_ORDERS[0],
            required=True,
            format_func=str.capitalize,
            key=f"{key}_order",
            label_visibility="collapsed",
        )
        offset = tables.paged(len(selection), PAGE_ROWS, f"{key}_page_{len(selection)}")
        st.caption(f"{wording.counted(len(selection), 'transfer')}. {hidden_in_words(selection.hidden)}")
    if len(selection):
        page = selection.page(offset, PAGE_ROWS, order)
        transfer_table(page, key, account=account, everything=selection.chunks, most_rows=most_rows)


@st.dialog("Transfers", width="large")
def transfers_dialog(selection: Selection, account: str) -> None:
    browse_transfers(selection, "dialog", account, most_rows=10)


def transfer_table(
    transfers: pd.DataFrame,
    key: str,
    *,
    account: str | None = None,
    everything: Callable[[], Iterable[pd.DataFrame]] | None = None,
    most_rows: int = 8,
    pinned_to: int | None = None,
    more_columns: tables.Columns | None = None,
) -> None:
    """Described transfers that can be pinned, traced and downloaded.

    They are shown and traced from the side of `account`, if they are all its own. `everything` gives the
    rows of the download, if there are more than are shown.
    """
    rows = transfers.drop_duplicates("id").set_index("id", drop=False)
    rows = rows.assign(moved=amounts(rows.amount, rows.asset), worth=rows.value_usd.map(wording.usd))
    optional = {
        "worth": (tables.amount_column("Value"), rows.value_usd.notna()),
        "kind": ("Kind", rows.kind != "payment"),
        "nft_id": ("NFT", rows.nft_id.notna()),
        "memo": (column_config.TextColumn("Memo", width="medium"), rows.memo.fillna("") != ""),
        "tx_hash": (column_config.TextColumn("Transaction", width="medium"), rows.tx_hash.notna()),
    }
    parties: tables.Columns = {"sender": tables.Account("From"), "receiver": tables.Account("To")}
    if (rows.account == account).all():
        rows["direction"] = rows.outgoing.map({True: "Out to", False: "In from"})
        parties = {
            "direction": column_config.TextColumn("Direction", width=75),
            "counterparty": tables.Account("Counterparty"),
        }
    columns = {
        "timestamp": tables.time_column("Time", seconds=True),
        **parties,
        "moved": tables.amount_column("Amount"),
        **(more_columns or {}),
    } | {name: column for name, (column, present) in optional.items() if present.any()}
    tables.show_table(rows, columns, key, selectable=True, most_rows=most_rows)

    ticked = tables.selected(rows, key)
    with st.container(horizontal=True, gap="xsmall"):
        _pin(ticked, key) if pinned_to is None else _unpin(ticked, key, pinned_to)
        if st.button("Trace selected", icon=":material/route:", key=f"{key}_trace", disabled=ticked.empty):
            _trace(ticked, account)
        chunks = everything or (lambda: [transfers])
        csv_button("CSV", "transfers", lambda: map(transfer_list, chunks()), f"{key}_csv")


def _pin(ticked: pd.DataFrame, key: str) -> None:
    if case := choose_case("Pin to case", f"{key}_pin", icon=":material/keep:", disabled=ticked.empty):
        current_casebook().pin(case, dict(zip(ticked.id, ticked.account, strict=True)))
        tables.clear_selection(key)
        done(f"Pinned {wording.counted(len(ticked), 'transfer')} to case {case}.")


def _unpin(ticked: pd.DataFrame, key: str, case: int) -> None:
    if st.button("Unpin", icon=":material/keep_off:", key=f"{key}_unpin", disabled=ticked.empty):
        current_casebook().unpin(case, ticked.id)
        done(f"Unpinned {wording.counted(len(ticked), 'transfer')}.")


def _trace(ticked: pd.DataFrame, account: str | None) -> None:
    sides = [{*pair} for pair in zip(ticked.sender, ticked.receiver, strict=True)]
    shared = set.intersection(*sides)
    if not shared:
        st.warning("A trace starts from one account. Tick transfers that share a sender or a receiver.")
        return
    go(
        "trace",
        account=account if account in shared else min(shared),
        transfers=",".join(map(str, ticked.id)),
    )
