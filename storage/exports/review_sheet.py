"""A folder for a specialist: a sheet to fill in, and the pictures that its rows refer to."""

from collections.abc import Sequence
from html import escape
from pathlib import Path

import pandas as pd

from mothwatch.pipeline.errors import MothwatchError
from mothwatch.storage.exports.delimited import as_csv
from mothwatch.storage.exports.selection import ExportOptions, scope_of, selected
from mothwatch.storage.home import Home
from mothwatch.storage.new_folders import refuse_occupied
from mothwatch.storage.review_cards import Card
from mothwatch.storage.review_queues import QUEUES, read_queue, read_unreviewed

SHEET, GALLERY = "verdicts.csv", "pictures.html"
PAGE = """<!doctype html><meta charset="utf-8"><title>Moths to review</title>
<style>body{{font:15px sans-serif}}figure{{display:inline-block;margin:8px}}img{{height:200px}}</style>
<p>For each moth that you can name, fill in <b>taxon</b> and <b>reviewer</b> on its row of {sheet},
and save that as CSV. Write <i>not a moth</i> or <i>fixture</i> where it is none,
and <i>Lepidoptera</i> where you cannot tell.</p>
{figures}"""


def export_review(home: Home, out: Path, options: ExportOptions, queue: str, most: int) -> list[str]:
    """`queue` is one of `QUEUES`, or `all`. The folder must be new, lest a filled sheet be lost."""
    refuse_occupied(out)
    with selected(home, options) as connection:
        scope = scope_of(connection, options)
    if queue == "audit" and (options.stations or options.first or options.last):
        raise MothwatchError("the audit is drawn from all stations and nights, or it would not be random")
    chosen = next((name for name in QUEUES if name == queue.replace("-", "_")), None)
    cards = read_queue(home, chosen, scope, most) if chosen else read_unreviewed(home, scope, most)
    if not cards:
        raise MothwatchError(f"nothing waits in the queue {queue}")
    (out / "pictures").mkdir(parents=True)
    figures, rows = [], []
    for number, card in enumerate(cards, 1):
        pictures = [f"pictures/{number:05}-{view}.jpg" for view in range(1, len(card.views) + 1)]
        for name, jpeg in zip(pictures, card.views, strict=True):
            (out / name).write_bytes(jpeg)
        images = "".join(f'<img loading="lazy" src="{name}" alt="">' for name in pictures)
        caption = escape(f"{number}: {card.name}, {card.ref.station}, {card.ref.night}")
        figures.append(f"<figure>{images}<figcaption>{caption}</figcaption></figure>")
        rows.append(_row(number, card, pictures))
    (out / GALLERY).write_text(PAGE.format(sheet=SHEET, figures="\n".join(figures)), "utf-8")
    # With the mark, Excel reads accents right.
    (out / SHEET).write_bytes(b"\xef\xbb\xbf" + as_csv(pd.DataFrame(rows)))
    return [
        f"{GALLERY} shows {len(cards):,} moths. Fill in {SHEET}, then run `mothwatch import-verdicts` on it."
    ]


def _row(number: int, card: Card, pictures: Sequence[str]) -> dict[str, object]:
    return {
        "number": number,
        "station": card.ref.station,
        "night": card.ref.night,
        "individual": card.ref.individual,
        "taxon": None,
        "reviewer": None,
        "named_so_far": card.name,
        "suggestions": " / ".join(name for name, _ in card.suggestions) or None,
        "picture": pictures[0] if pictures else None,
        "audit_ticket": card.ref.draw or None,
    }
