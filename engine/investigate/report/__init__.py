"""A case as one HTML file that needs no network. The version to share runs no script."""

import html
import re
import secrets
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd
from markupsafe import Markup

from engine import __version__, ranking, wording
from engine.chains.networks import CHAINS
from engine.errors import LedgerhoundError
from engine.investigate.drawing import Drawing, draw_graph, graph_script, graph_style
from engine.investigate.explorers import chains_held
from engine.investigate.flags.findings import red_flags
from engine.investigate.neighbourhood import GraphView, ego_graph
from engine.investigate.report.evidence import Evidence
from engine.investigate.report.money import case_money
from engine.investigate.report.sources import files_read, statements
from engine.investigate.standings import standing
from engine.investigate.summaries import summarise
from engine.store import Case, Casebook, Workspace, WorkspaceLike, keys_of

DETAILED_ACCOUNTS = 30
CITED_FOR_A_REASON = 8


@dataclass(frozen=True)
class _Ground:
    """A reason or a red flag, with the first of the transfers behind it."""

    text: str
    cited: list[int]
    total: int


def case_report(workspace: WorkspaceLike, case: int, *, notes: bool = True) -> str:
    """The report's HTML. Without `notes` it has no scores, ranks, notes, analysts' names or record."""
    from pyvis.network import Network

    state = standing(workspace)
    workspace, ledger, book = state.workspace, state.ledger, Casebook(workspace)
    held, evidence = book.case(case), Evidence(ledger)
    pinned = evidence.cite(held.pins, keys_of(held.pins.values()).tolist())
    money = case_money(workspace, held.id, evidence)
    accounts = summarise(workspace, held.accounts, sum_hubs=True)
    accounts = accounts.sort_values("rank", kind="stable") if notes else accounts
    detailed = accounts.index[accounts.in_data][:DETAILED_ACCOUNTS]
    grounds = {account: _grounds(workspace, account, evidence, notes) for account in detailed}
    cited = evidence.transfers
    mentioned = [*held.accounts, *(money.accounts if money else []), *cited.sender, *cited.receiver]

    # The graph's boxes hold scores.
    drawing = _case_graph(workspace, held) if notes else None
    network = Network(directed=True)
    for node in drawing["nodes"] if drawing else []:
        network.add_node(node["id"], **{name: value for name, value in node.items() if name != "id"})
    for edge in drawing["edges"] if drawing else []:
        network.add_edge(
            edge["from"], edge["to"], **{k: v for k, v in edge.items() if k not in ("from", "to")}
        )
    # pyvis's own template loads from a CDN and writes titles as markup.
    network.set_template_dir(str(Path(__file__).parent), "report.html")
    network.templateEnv.autoescape = True
    network.templateEnv.finalize = _with_whole_dates
    network.templateEnv.tests["known"] = pd.notna
    network.templateEnv.globals.update(
        words=wording,
        case=held,
        money=money,
        accounts=accounts,
        grounds=grounds,
        pinned=pinned,
        gone_pins=book.gone_pins(held),
        evidence=evidence,
        statements=statements(state, mentioned, notes),
        files=files_read(state),
        internal=notes,
        record=book.record(case=held.id),
        drawing=drawing,
        run=state.run,
        data_hash=ledger.data_hash,
        chains=[CHAINS[name].title if name in CHAINS else name for name in sorted(chains_held(ledger))],
        noun=ledger.kind.noun,
        has_amounts=ledger.kind.has_amounts,
        simulated=ledger.manifest.simulated,
        written=datetime.now(UTC),
        version=__version__,
        script=graph_script(),
        style=graph_style(),
        nonce=secrets.token_hex(16),
    )
    return network.generate_html()


def _with_whole_dates(value: object) -> object:
    """Text as markup in which no line ends inside a date."""
    if not isinstance(value, str) or isinstance(value, Markup):
        return value
    return Markup(re.sub(r"\d{4}-\d\d-\d\d", r'<span class="tight">\g<0></span>', html.escape(value)))


def _case_graph(workspace: WorkspaceLike, case: Case) -> Drawing:
    """The graph last saved to the case, or else its accounts and their largest counterparties."""
    if len(case.graphs):
        return case.graphs.graph.iloc[-1]
    return draw_graph(ego_graph(workspace, GraphView(tuple(case.accounts))))


def _grounds(workspace: Workspace, account: str, evidence: Evidence, internal: bool) -> list[_Ground]:
    """What is shared rests on transfers. The other reasons are a model's opinion."""
    grounds, first = [], slice(CITED_FOR_A_REASON)
    for finding in red_flags(workspace, account).found if workspace.kind.has_amounts else []:
        text = f"{'Context' if finding.benign else 'Red flag'}: {finding.title}. {finding.text}"
        cited = evidence.cite(finding.evidence[first], finding.holders[first])
        grounds.append(_Ground(text, cited, len(finding.evidence)))
    try:
        explanation = ranking.explain(workspace, account)
    except LedgerhoundError:  # The case's own evidence is still worth reporting.
        lack = "the reasons for its score are missing, because the ranking's files cannot be read"
        return grounds + [_Ground(lack, [], 0)] * internal
    return grounds + [
        _Ground(
            reason.text, evidence.cite(reason.evidence[first], reason.holders[first]), len(reason.evidence)
        )
        for reason in (explanation.reasons if explanation else [])
        if internal or reason.evidence
    ]
