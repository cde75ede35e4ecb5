"""Charts and tables of how well the ranking did on accounts that it was not trained on."""

from itertools import cycle
from typing import Any

import pandas as pd
import plotly.graph_objects as go
import streamlit as st
from plotly.subplots import make_subplots

from dashboard.components.charts import show_chart
from dashboard.state import current_kind
from engine import palette, ranking
from engine.wording import counted

PARTS = {
    "score": "Final score",
    **ranking.TITLES,
    "frozen": "Frozen trees",
    "retrained": "Trees retrained before each step",
}
STEP_MEASURES = {"f1": "F1", "precision": "Precision", "recall": "Recall"}
MEASURES = {"ap": "Average precision", **STEP_MEASURES, "normal_flagged": "Normal flagged"}
MEASURES |= {"precision_if_rare": "Precision at 1% fraud", **{f"top_{n}": f"Top {n}" for n in (50, 100, 500)}}

# Shapes as well as colours tell the lines apart.
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "x", "cross", "star")
_SHOWN_AT_FIRST = ("score", "contrastive", "temporal", "frozen", "retrained")


def step_chart(steps_by_part: dict[str, list[dict[str, Any]]], measure: str) -> None:
    """One line a detector, above the number of fraud cases behind each point."""
    along, axis = ("start", "Start of time step (UTC)") if current_kind().has_dates else ("step", "Step")
    figure = make_subplots(rows=2, shared_xaxes=True, row_heights=[0.75, 0.25], vertical_spacing=0.06)
    parts = [part for part in PARTS if steps_by_part.get(part)]
    parts.sort(key=lambda part: part not in _SHOWN_AT_FIRST)
    for part, colour, symbol in zip(parts, cycle(palette.SERIES), cycle(_SYMBOLS)):
        line = go.Scatter(
            x=[step[along] for step in steps_by_part[part]],
            y=[step[measure] for step in steps_by_part[part]],
            name=PARTS[part],
            mode="lines+markers",
            line={"color": colour, "width": 3.5 if part == "score" else 1.5},
            marker={"symbol": symbol, "size": 7},
            hovertemplate="%{y:.3f}",
            visible=True if part in _SHOWN_AT_FIRST else "legendonly",
            zorder=int(part == "score"),
        )
        figure.add_trace(line, row=1, col=1)
    cases = pd.DataFrame(steps_by_part["score"])
    bars = go.Bar(
        x=cases[along],
        y=cases.fraud,
        text=cases.fraud,
        customdata=cases[["accounts", "step"]],
        name="Fraud cases",
        marker_color=palette.GREY,
        textposition="outside",
        cliponaxis=False,
        showlegend=False,
        hovertemplate="%{y:,} of %{customdata[0]:,} " + current_kind().nouns + " in step %{customdata[1]}",
    )
    figure.add_trace(bars, row=2, col=1)
    figure.update_yaxes(title=STEP_MEASURES[measure], autorangeoptions={"include": [0.8, 1]}, row=1)
    figure.update_yaxes(title="Fraud cases", showgrid=False, showticklabels=False, row=2)
    figure.update_xaxes(title=axis, row=2)
    figure.update_layout(hovermode="x unified", hoversubplots="axis")
    show_chart(figure, height=400, alt=f"{STEP_MEASURES[measure]} of each detector in each time step")


def measures_table(table: dict[str, Any]) -> None:
    rows = {
        title: {name: _with_interval(table["rows"][part].get(measure)) for measure, name in MEASURES.items()}
        for part, title in PARTS.items()
        if part in table["rows"]
    }
    st.table(pd.DataFrame.from_dict(rows, orient="index"), border="horizontal")
    st.caption(
        f"{counted(table['fraud'], 'fraud case')} among {counted(table['accounts'], current_kind().noun)}. "
        "Small figures are 95% intervals. Top 50 is the share of fraud among the 50 highest scores."
    )


def _with_interval(figure: dict[str, float] | None) -> str:
    if figure is None:
        return ":gray[n/a]"
    return f"{figure['value']:.3f}  \n:small[:gray[{figure['low']:.3f}\N{EN DASH}{figure['high']:.3f}]]"
