from collections import Counter
from datetime import datetime, timedelta
from pathlib import Path
from typing import Annotated

import typer

from mothwatch.orchestration.model_options import FoldsOption, with_progress_bar
from mothwatch.pipeline.errors import MothwatchError

app = typer.Typer()

FIRST_EVENING = datetime(2024, 7, 1, 21)
LONGEST_NIGHT = timedelta(hours=15)
MOST_SPECIMENS = 1000


@app.command()
def simulate(
    out: Annotated[Path, typer.Argument(file_okay=False, help="A new folder, to use as a SOURCE.")],
    photos: Annotated[Path | None, typer.Option(help="One folder per class. Default: drawn moths.")] = None,
    folds: FoldsOption = None,
    nights: Annotated[int, typer.Option(min=1, max=366)] = 1,
    frames: Annotated[int, typer.Option(min=1, help="Frames a night.")] = 60,
    interval: Annotated[int, typer.Option(min=1, help="Seconds between frames.")] = 10,
    in_view: Annotated[
        float, typer.Option(min=0, max=300, help="The mean number of moths on the sheet.")
    ] = 6,
    stay: Annotated[float, typer.Option(min=10, help="Their mean stay in seconds.")] = 600,
    width: Annotated[int, typer.Option(min=640, max=10_000, help="Of a frame, in pixels.")] = 1920,
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    """Write simulated station nights, and their true counts as truth.csv."""
    from mothwatch.pipeline.simulation.drawn_moths import drawn_specimens
    from mothwatch.pipeline.simulation.night import NightPlan, SimulatedNight
    from mothwatch.pipeline.training.props import specimens_from
    from mothwatch.storage.datasets import read_photos
    from mothwatch.storage.models import model_taxa
    from mothwatch.storage.new_folders import refuse_occupied
    from mothwatch.storage.simulated_stations import write_night, write_table

    refuse_occupied(out)
    if timedelta(seconds=(frames - 1) * interval) >= LONGEST_NIGHT:
        raise MothwatchError(f"{frames} frames {interval} s apart would last past noon; ask for fewer")
    if photos:
        found = read_photos(photos, model_taxa(), folds=folds or ())
        specimens = specimens_from(found[:: 1 + len(found) // MOST_SPECIMENS])
        if not specimens:
            raise MothwatchError(f"{photos}: no photo shows a moth on a plain ground, to cut it from")
    else:
        specimens = drawn_specimens(species=12, each=5, seed=seed)
    simulated = {
        FIRST_EVENING + timedelta(days=day): SimulatedNight(
            NightPlan(frames, interval, in_view, stay, width, width * 9 // 16, seed * 1000 + day), specimens
        )
        for day in range(nights)
    }
    truth = Counter(
        (start.date(), visit.specimen.label) for start, own in simulated.items() for visit in own.visits
    )
    rows = [("simulated", *key, count) for key, count in sorted(truth.items())]
    write_table(("station", "night", "taxon", "individuals"), rows, out / "truth.csv")
    for start in with_progress_bar(list(simulated), "Drawing nights", nights):
        write_night(simulated.pop(start), out / "simulated", start)
    print(f"Wrote {nights * frames} simulated frames with {truth.total()} moths to {out}.")
    print("Set MOTHWATCH_HOME to a new folder before you run them, to keep them out of your real trends.")
