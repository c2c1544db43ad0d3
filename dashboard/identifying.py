"""The home's model at work on an uploaded photo. Nothing else in the dashboard loads a network."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property
from threading import Lock

from mothwatch.pipeline.captures.pictures import Pixels, encode_jpeg
from mothwatch.pipeline.vision.crops import crops_from
from mothwatch.pipeline.vision.identification import Finding, identify_picture
from mothwatch.pipeline.vision.locality import Locality
from mothwatch.pipeline.vision.model import Model
from mothwatch.pipeline.vision.taxonomy import UNNAMED, Taxon
from mothwatch.storage.browse_counts import ALL_MOTHS, with_lineage
from mothwatch.storage.browse_observations import read_renames
from mothwatch.storage.home import Home
from mothwatch.storage.lessons import current_model_folder
from mothwatch.storage.models import load_model
from mothwatch.storage.observations import Observation, save_observation
from mothwatch.storage.observations_photos import Photo, read_photo

# One photo at a time bounds the memory, however many people upload.
_working = Lock()


@dataclass(frozen=True)
class Identified:
    photo: Photo
    width: int
    height: int
    findings: list[Finding]
    """Moths first, and the largest first."""
    model: Model
    renamed: dict[str, Taxon]
    """A taught model still has the names that it was taught under."""

    @cached_property
    def _taxa(self) -> dict[str, Taxon]:
        return with_lineage(self.model.taxa)

    def crop(self, finding: Finding) -> Pixels:
        return crops_from(self.photo.jpeg, [finding.box], max(self.width, self.height))[0]

    def taxon(self, name: str) -> Taxon:
        return self.renamed.get(name) or self._taxa.get(name) or Taxon(label="", name=name)


def identify_upload(home: Home, data: bytes) -> Identified:
    with _working:
        photo, model = read_photo(data), load_model(current_model_folder(home))
        found = identify_picture(photo.jpeg, model, Locality(*photo.place or ()))
    findings = sorted(found.findings, key=lambda one: (one.kind != "moth", one.box[0] - one.box[2]))
    return Identified(photo, found.width, found.height, findings, model, read_renames(home))


def keep(
    home: Home, identified: Identified, moth: Finding, observer: str, day: date, place: Locality
) -> Taxon:
    """Saves an observation, and returns its name. A name that the model may not give there is dropped."""
    model, crop = identified.model, identified.crop(moth)
    name, allowed = moth.name.taxon if moth.name else UNNAMED, model.allowed_names(place)
    with _working:
        (description,) = model.encoder.describe([crop])
    observation = Observation(
        observer=observer,
        day=day,
        latitude=place.latitude,
        longitude=place.longitude,
        box=moth.box,
        taxon=identified.taxon(name) if allowed is None or name in allowed else ALL_MOTHS,
        suggestions=tuple((one.taxon, one.probability) for one in moth.name.candidates) if moth.name else (),
        model=model.name,
        encoder=model.encoder.fingerprint,
    )
    save_observation(home, observation, identified.photo.jpeg, encode_jpeg(crop), description.embedding)
    return observation.taxon
