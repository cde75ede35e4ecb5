"""A folded trace as SVG, for the page and for print. Money runs from left to right."""

from collections.abc import Hashable, Iterable
from itertools import pairwise
from statistics import fmean
from xml.etree.ElementTree import Element, SubElement, tostring

import networkx as nx
import numpy as np

from engine import wording
from engine.arrays import Floats
from engine.investigate.funds.folding import Box, Folded

BOX_WIDTH, BOX_HEIGHT, COLUMN_GAP, ROW_GAP, MARGIN = 152, 54, 52, 12, 2
WIDEST_BAND, NARROWEST_BAND = 40, 1.5
_LONGEST_LINE = 26
_LETTER_WIDTHS = {400: 0.57, 600: 0.68}  # as a part of the font's size, by its weight, in a wide font
_SWEEPS = 6


def flow_svg(folded: Folded) -> str:
    """Text takes the colour of the page. A box has `data-account`, or `data-fold` if it can be opened."""
    graph = _with_lanes(folded.graph)
    columns = _placed(graph)
    nodes = graph.nodes
    top = min(nodes[node]["y"] - nodes[node]["height"] / 2 for node in graph) - MARGIN
    height = max(nodes[node]["y"] + nodes[node]["height"] / 2 for node in graph) + MARGIN - top
    width = columns * (BOX_WIDTH + COLUMN_GAP) - COLUMN_GAP + 2 * MARGIN
    for _, node in graph.nodes(data=True):
        column = columns - 1 - node["column"] if folded.backward else node["column"]
        node["x"] = MARGIN + column * (BOX_WIDTH + COLUMN_GAP)

    size = {"viewBox": f"0 {top:.0f} {width} {height:.0f}", "width": str(width), "height": f"{height:.0f}"}
    svg = Element("svg", size | {"class": "flow", "role": "group", "aria-label": "The flow of the funds"})
    _draw_bands(svg, graph.reverse(copy=False) if folded.backward else graph)
    for _, node in graph.nodes(data=True):
        if "box" in node:
            _draw_box(svg, node["box"], node["x"], node["y"] - BOX_HEIGHT / 2)
    return tostring(svg, "unicode")


def _with_lanes(bands: nx.DiGraph) -> nx.DiGraph:
    """Every edge joins neighbouring columns. Longer bands to one box share a lane between the other boxes."""
    column = {box: n for n, boxes in enumerate(nx.topological_generations(bands)) for box in boxes}
    last = max(column.values())
    graph = nx.DiGraph()
    for node, box in bands.nodes(data="box"):
        column[node] = last if box.is_ending else column[node]
        graph.add_node(node, box=box, column=column[node], height=BOX_HEIGHT)
    # Where nothing else decides, boxes and lanes keep the order of the folded trace's nodes.
    for near, far, band in bands.in_edges(data=True):
        lanes = [(far, number) for number in range(column[near] + 1, column[far])]
        colour = bands.nodes[far]["box"].colour
        for pair in pairwise([near, *lanes, far]):
            edge = graph.get_edge_data(*pair, {"share": 0, "funds": []})
            share = min(edge["share"] + band["share"], 1)
            width = max(NARROWEST_BAND, WIDEST_BAND * share)
            graph.add_edge(
                *pair, share=share, width=width, funds=[*edge["funds"], band["funds"]], colour=colour
            )
            if pair[0] in lanes:
                graph.nodes[pair[0]].update(column=pair[0][1], height=width, colour=colour)
    return graph


def _placed(graph: nx.DiGraph) -> int:
    """Give each node a `y` as near to its neighbours' as the others allow. Returns the number of columns."""
    nodes = graph.nodes
    nx.set_node_attributes(graph, 0.0, "y")
    count = 1 + max(column for _, column in nodes(data="column"))
    columns = [[node for node in graph if nodes[node]["column"] == number] for number in range(count)]
    for sweep in range(_SWEEPS + 1):
        neighbours = graph.succ if sweep % 2 else graph.pred
        for column in columns[:: -1 if sweep % 2 else 1]:
            wanted: dict[Hashable, float] = {node: nodes[node]["y"] for node in column}
            for node in filter(neighbours.get, column):
                heights, widths = zip(
                    *((nodes[n]["y"], e["width"]) for n, e in neighbours[node].items()), strict=True
                )
                wanted[node] = round(float(np.average(heights, weights=widths)), 3)
            column.sort(key=wanted.__getitem__)
            room = np.array([nodes[node]["height"] + ROW_GAP for node in column])
            packed = np.cumsum(room) - room / 2
            shifts = _nearest_rising([wanted[node] for node in column] - packed)
            nx.set_node_attributes(graph, dict(zip(column, packed + shifts, strict=True)), "y")
    return count


def _nearest_rising(values: Iterable[float]) -> Floats:
    """Isotonic regression, by pooling neighbours that are out of order. SciPy's takes long to import."""
    pools: list[list[float]] = []
    for value in values:
        pools.append([value])
        while len(pools) > 1 and fmean(pools[-2]) > fmean(pools[-1]):
            pools[-2:] = [pools[-2] + pools[-1]]
    return np.array([fmean(pool) for pool in pools for _ in pool])


def _draw_bands(svg: Element, graph: nx.DiGraph) -> None:
    nodes = graph.nodes

    def ports(neighbours: nx.classes.coreviews.AdjacencyView) -> dict[tuple[Hashable, Hashable], float]:
        """The height at which each band meets a node, beside the others on that side."""
        found: dict[tuple[Hashable, Hashable], float] = {}
        for node, others in neighbours.items():
            order = sorted(others, key=lambda other: nodes[other]["y"])
            widths = np.array([others[other]["width"] for other in order])
            offsets = np.cumsum(widths) - widths / 2 - widths.sum() / 2
            offsets = offsets * min(1, nodes[node]["height"] / (widths.sum() or 1))
            found |= {(node, other): nodes[node]["y"] + y for other, y in zip(order, offsets, strict=True)}
        return found

    def stroke(path: str, width: float, colour: str) -> Element:
        look = {"fill": "none", "stroke": colour, "stroke-opacity": "0.45", "stroke-width": f"{width:.1f}"}
        return SubElement(svg, "path", look, d=path)

    leaving, entering = ports(graph.succ), ports(graph.pred)
    for left, right, band in graph.edges(data=True):
        start, end, y0, y1 = (
            nodes[left]["x"] + BOX_WIDTH,
            nodes[right]["x"],
            leaving[left, right],
            entering[right, left],
        )
        middle = (start + end) / 2
        curve = f"M{start},{y0:.1f}C{middle},{y0:.1f} {middle},{y1:.1f} {end},{y1:.1f}"
        SubElement(stroke(curve, band["width"], band["colour"]), "title").text = " + ".join(band["funds"])
    for _, lane in graph.nodes(data=True):
        if "box" not in lane:
            stroke(f"M{lane['x']},{lane['y']:.1f}h{BOX_WIDTH}", lane["height"], lane["colour"])


def _draw_box(svg: Element, box: Box, x: float, y: float) -> None:
    group = SubElement(svg, "g", {"class": "box", "transform": f"translate({x},{y:.1f})"})
    for name, value in {"data-account": box.account, "data-fold": box.fold}.items():
        if value is not None:
            group.set(name, value)
    SubElement(group, "title").text = "\n".join(filter(None, [box.title, box.funds, box.detail]))
    look = {"fill": box.colour, "fill-opacity": "0.13", "stroke": box.colour, "rx": "5"}
    dashes = {"stroke-dasharray": "5 3"} if box.fold else {}
    SubElement(group, "rect", look | dashes, width=str(BOX_WIDTH), height=str(BOX_HEIGHT))
    title = wording.short(box.title) if " " not in box.title else box.title
    lines = [(wording.clipped(title, _LONGEST_LINE), 600, 12.5), (box.funds, 400, 12)]
    for number, (text, weight, size) in enumerate(
        [*lines, (wording.clipped(box.detail, _LONGEST_LINE), 400, 11)]
    ):
        size = min(size, (BOX_WIDTH - 12) / (_LETTER_WIDTHS[weight] * (len(text) or 1)))
        font = {"font-weight": str(weight), "font-size": f"{size:.1f}", "fill": "currentColor"}
        SubElement(group, "text", font, x="7", y=str(17 + 15 * number)).text = text
