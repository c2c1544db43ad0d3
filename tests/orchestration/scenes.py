"""Small simulated frames, and a site whose source and home a test can change."""

import io
from datetime import timedelta
from functools import cache

from PIL import Image

from benchmarks import rig
from mothwatch.orchestration.planning import Selection
from mothwatch.orchestration.runs import Run
from mothwatch.pipeline.simulation.composer import Placement
from mothwatch.pipeline.simulation.night import NightPlan, SimulatedNight
from mothwatch.storage.database import reading
from mothwatch.storage.folder import Folder
from mothwatch.storage.home import create_home
from mothwatch.storage.models import load_model

EVENING = rig.FIRST_EVENING
ONE_MOTH = [(0, 300, 200, 20)]
THREE_MOTHS = [*ONE_MOTH, (4, 700, 350, 100), (8, 500, 150, 200)]


@cache
def _night(moths):
    placements = [
        Placement(rig.specimens()[specimen], x, y, 75, degrees) for specimen, x, y, degrees in moths
    ]
    return SimulatedNight(NightPlan(frames=1, in_view=0, width=960, height=540), rig.specimens(), placements)


def scene(moths, frame=0):
    """Each moth is a specimen's number, x, y and degrees. Another `frame` has other noise."""
    return _night(tuple(moths)).render(frame)


def encoded(pixels, kind="JPEG", mode="RGB", **tags):
    exif = Image.Exif()
    exif.update({{"time": 306, "orientation": 274}[name]: value for name, value in tags.items()})
    buffer = io.BytesIO()
    Image.fromarray(pixels).convert(mode).save(buffer, kind, quality=90, exif=exif)
    return buffer.getvalue()


class WatchedFolder(Folder):
    def __init__(self, address):
        super().__init__(address)
        self.reads = []

    def read(self, key, limit=None):
        self.reads.append(key)
        return super().read(key, limit)


class Site:
    def __init__(self, folder):
        self.source, self.home = folder / "source", create_home(folder / "home")
        self._frames = 0

    def put(self, key, data=None, moths=(), **encoding):
        """Without `data`, a frame unlike any other."""
        self._frames += 1
        path = self.source / key
        path.parent.mkdir(parents=True, exist_ok=True)
        data = encoded(scene(moths, self._frames), **encoding) if data is None else data
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return path

    def night(self, moths=(), frames=3, day=0, station="a", start=EVENING, seconds=10):
        times = (start + timedelta(days=day, seconds=seconds * frame) for frame in range(frames))
        return [self.put(f"{station}/{rig.frame_name(time)}", moths=moths) for time in times]

    def run(self, model=None, home=None, **selection):
        """All that `mothwatch run` does, but for telling Dagster."""
        source = WatchedFolder(str(self.source))
        run = Run(home or self.home, source, load_model(model))
        run.plan(Selection(**selection))
        list(run.execute())
        self.frames_read = [key for key in source.reads if not key.endswith(".csv")]
        return run.report

    def rows(self, query):
        with reading(self.home) as connection:
            return connection.execute(query).fetchall()

    def column(self, query):
        return [str(value) if hasattr(value, "year") else value for (value,) in self.rows(query)]

    def tables(self):
        return rig.tables(self.home.path)

    def clean_tables(self, model=None):
        """What a first run over the source as it is now would give."""
        home = create_home(self.home.path.with_name(f"clean-{self._frames}"))
        assert self.run(model, home).succeeded
        return rig.tables(home.path)
