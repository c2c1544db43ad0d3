"""A model: a detector, an encoder and a head, with the manifest that ties them together."""

from dataclasses import dataclass
from functools import cached_property

from mothwatch.pipeline.vision.detector import Detector, DetectorBlueprint
from mothwatch.pipeline.vision.encoder import Encoder, EncoderBlueprint
from mothwatch.pipeline.vision.head import Head
from mothwatch.pipeline.vision.locality import Locality, Region
from mothwatch.pipeline.vision.manifest import Manifest, MemberSettings, SsdSettings, fingerprint
from mothwatch.pipeline.vision.members import EnsembleEncoder, SaliencyEncoder
from mothwatch.pipeline.vision.naming import allowed_names
from mothwatch.pipeline.vision.runtime import Backend
from mothwatch.pipeline.vision.ssd import SsdDetector
from mothwatch.pipeline.vision.taxonomy import Taxon


def detector_for(blueprint: DetectorBlueprint, backend: Backend) -> Detector:
    return (SsdDetector if isinstance(blueprint.settings, SsdSettings) else Detector)(blueprint, backend)


def encoder_for(blueprint: EncoderBlueprint, backend: Backend) -> Encoder:
    if not isinstance(blueprint.settings, MemberSettings):
        return Encoder(blueprint, backend)
    return (SaliencyEncoder if blueprint.settings.parts else EnsembleEncoder)(blueprint, backend)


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
