"""Okabe and Ito's colours, which the colour-blind can tell apart. Shapes and words repeat what they say."""

INK, MUTED, FAINT, RULE, PAPER = "#1b2333", "#5d6677", "#aab1bd", "#e3e0d8", "#f7f5f0"
BLUE, ORANGE, GREEN, PINK, SKY, RED = "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"
BAND = "rgba(0, 114, 178, 0.15)"

SERIES = (BLUE, GREEN, PINK, INK, SKY, RED, "#8a7a00", "#808080")
SYMBOLS = ("circle", "square", "diamond", "hexagon", "star", "pentagon", "triangle-down", "cross")
STATES = {"complete": "#9cc3dc", "partial": ORANGE, "unusable": RED, "unnameable": FAINT}
