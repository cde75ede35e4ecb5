"""The colours of every chart, graph and report: Okabe and Ito's, which colour-blind readers can tell apart.

Each reads on both a light and a dark background.
"""

VERMILION = "#D55E00"
ORANGE = "#E69F00"
BLUE = "#0072B2"
SKY = "#56B4E9"
GREEN = "#009E73"
PURPLE = "#CC79A7"
YELLOW = "#C9B700"
GREY = "#8A94A0"

SERIES = [BLUE, ORANGE, GREEN, PURPLE, SKY, VERMILION, YELLOW, GREY]
"""For categories that have no meaning of their own."""

STATUS = {
    "fraud": VERMILION,
    "known fraud": VERMILION,
    "flagged": ORANGE,
    "watch": YELLOW,
    "known normal": BLUE,
    "cleared": GREEN,
    "victim": SKY,
    "service": PURPLE,
    "unreviewed": GREY,
}
"""For each status that an account can have."""
