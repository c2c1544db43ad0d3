"""A model: a detector, an encoder and a head, with the manifest that ties them together."""

from dataclasses import dataclass
from functools import cached_property

from mothwatch.pipeline.vision.detector import Detector
from mothwatch.pipeline.vision.encoder import Encoder
from mothwatch.pipeline.vision.head import Head
from mothwatch.pipeline.vision.locality import Locality, Region
from mothwatch.pipeline.vision.manifest import Manifest, fingerprint
from mothwatch.pipeline.vision.naming import allowed_names
from mothwatch.pipeline.vision.taxonomy import Taxon


@dataclass(frozen=True)
class Model:
    manifest: Manifest
    detector: Detector
    encoder: Encoder
    head: Head

    @property
    def name(self) -> str:
        return self.manifest.name

    @property
    def taxa(self) -> tuple[Taxon, ...]:
        return self.manifest.taxa

    @property
    def region(self) -> Region | None:
        return self.manifest.region

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(
            self.manifest, self.detector.fingerprint, self.encoder.fingerprint, self.head.weights()
        )

    def allowed_names(self, locality: Locality) -> frozenset[str] | None:
        """The names that a station may get; None for all."""
        abroad = bool(self.region and self.region.excludes(locality))
        return allowed_names(self.taxa, abroad, locality.checklist)

    def region_notice(self, locality: Locality) -> str | None:
        if not (self.region and self.region.excludes(locality)) or self.allowed_names(locality):
            return None
        return (
            f"it lies outside {self.region.name}, the region of the model {self.name}, so its moths are "
            "counted but not named. Name some in the dashboard and run `mothwatch teach`, or run `mothwatch "
            "train PHOTOS --out DIR` on one folder of photos per species, then add `--model DIR`."
        )
