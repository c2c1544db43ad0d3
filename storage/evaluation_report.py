"""An evaluation as one HTML file that needs no network."""

from html import escape
from pathlib import Path

import pandas as pd
import plotly.graph_objects as go

from mothwatch.pipeline.training.box_scores import BoxScores
from mothwatch.pipeline.training.evaluation import Evaluation
from mothwatch.storage.files import write_whole
from mothwatch.storage.report_pages import BLUE, ORANGE, chart, chart_script, page


def headline_figures(scores: Evaluation | BoxScores) -> list[tuple[str, str]]:
    if isinstance(scores, BoxScores):
        return [
            ("Frames", str(scores.frames)),
            ("Moths found, missed, false", f"{scores.hits}, {scores.misses}, {scores.false_boxes}"),
            ("F1 at IoU 0.5, 0.75", f"{scores.f1_50:.3f}, {scores.f1_75:.3f}"),
            ("mAP at IoU 0.5, 0.75", f"{scores.map_50:.3f}, {scores.map_75:.3f}"),
            ("Named right", str(scores.named_right)),
            ("Named wrong", str(scores.named_wrong)),
            ("Unknown species given a species name", str(scores.false_names)),
        ]
    balanced = (scores.balanced_top1, scores.balanced_top3, scores.balanced_top5)
    return [
        ("Photos, classes", f"{scores.photos}, {len(scores.species)}"),
        ("Top-1, 3, 5", f"{scores.top1:.1%}, {scores.top3:.1%}, {scores.top5:.1%}"),
        ("Top-1, 3, 5, balanced over species", ", ".join(f"{share:.1%}" for share in balanced)),
        *_partial_figures(scores),
        ("Macro F1", f"{scores.macro_f1:.3f}"),
        ("Errors within a genus", str(scores.errors_within_genus)),
        ("After rejection: named to its class", str(scores.named_to_species)),
        ("After rejection: right at any rank", str(scores.named_right)),
        ("After rejection: named wrong", str(scores.named_wrong)),
        ("Unknown species given a species name", str(scores.false_names)),
    ]


def _partial_figures(scores: Evaluation) -> list[tuple[str, str]]:
    if scores.top1_members:
        return [("Top-1 of each member alone", ", ".join(f"{share:.1%}" for share in scores.top1_members))]
    if scores.top1_parts_alone is None:
        return []
    both = f"{scores.top1_without_parts:.1%}, {scores.top1_parts_alone:.1%}"
    return [("Top-1 without parts, of parts alone", both)]


def write_report(scores: Evaluation | BoxScores, dataset: str, path: Path) -> None:
    body = [pd.DataFrame(headline_figures(scores)).to_html(header=False, index=False, border=0)]
    if isinstance(scores, Evaluation):
        notes = [f"<p>{escape(note)}</p>" for note in (f"Model: {scores.model}", *scores.notes)]
        body = [chart_script(), *notes, *body, *_details(scores)]
    write_whole(path, page(f"Evaluation on {dataset}", body).encode())


def _details(scores: Evaluation) -> list[str]:
    species = pd.DataFrame([score.model_dump() for score in scores.species]).set_index("taxon")
    spread = go.Figure(
        [
            go.Box(
                y=species[column], name=name, text=species.index.map(escape), marker_color=BLUE, boxmean=True
            )
            for column, name in (("precision", "Precision"), ("recall", "Recall"), ("f1", "F1"))
        ],
        {"showlegend": False, "yaxis_range": (-0.05, 1.05)},
    )
    sections = {
        "Scores per species": chart(spread, 400),
        "Worst species": _table(species.loc[scores.worst_species]) if scores.worst_species else "No errors.",
        "Confusion matrix": chart(_confusion(scores), 800),
        "Calibration": chart(_calibration(scores), 450),
        "All species": _table(species),
    }
    return [f"<h2>{heading}</h2>{content}" for heading, content in sections.items()]


def _table(species: pd.DataFrame) -> str:
    return species.reset_index().to_html(index=False, border=0, float_format="{:.2f}".format, justify="left")


def _confusion(scores: Evaluation) -> go.Figure:
    cells = pd.DataFrame([(escape(one.true), escape(one.predicted), one.photos) for one in scores.confusion])
    names = sorted({*cells[0], *cells[1]})
    matrix = cells.pivot(index=0, columns=1, values=2).reindex(index=names, columns=names)
    heatmap = go.Heatmap(
        z=matrix.div(matrix.sum(axis=1), axis=0),
        x=names,
        y=names,
        customdata=matrix,
        colorscale=[(0, "#e69f00"), (1, BLUE)],
        zmin=0,
        zmax=1,
        colorbar_title="Share of<br>the class",
        hoverongaps=False,
        hovertemplate="%{y} taken for %{x}: %{customdata}<extra></extra>",
    )
    axes = {
        "xaxis": {"title": "Predicted", "type": "category"},
        "yaxis": {"title": "True", "type": "category"},
    }
    return go.Figure(heatmap, axes).update_yaxes(autorange="reversed")


def _calibration(scores: Evaluation) -> go.Figure:
    ideal = go.Scatter(x=(0, 1), y=(0, 1), mode="lines", name="Ideal", line={"color": "#999", "dash": "dot"})
    curves = [
        go.Scatter(
            x=[one.stated for one in bins],
            y=[one.right for one in bins],
            text=[f"{one.photos} photos" for one in bins],
            name=name,
            marker_color=colour,
        )
        for bins, name, colour in (
            (scores.probability_calibration, "Probability of the best class", BLUE),
            (scores.confidence_calibration, "Confidence of the name given", ORANGE),
        )
    ]
    return go.Figure([ideal, *curves], {"xaxis_title": "Stated", "yaxis_title": "Share right"})
