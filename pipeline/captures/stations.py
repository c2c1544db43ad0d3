"""What its operator says about a station."""

from datetime import date, datetime
from typing import Literal

from pydantic import BaseModel

from mothwatch.pipeline.vision.locality import Locality

Trigger = Literal["timed", "motion", "mixed"]


class Deployment(BaseModel, frozen=True):
    since: date | None = None
    latitude: float | None = None
    longitude: float | None = None
    timezone: str | None = None
    clock: str | None = None
    """The zone that the camera keeps, where that is not `timezone`."""
    lamp: str | None = None
    camera: str | None = None
    schedule: str | None = None
    trigger: Trigger | None = None


class Correction(BaseModel, frozen=True):
    """Frames whose clock read from `start` up to `end` were really taken `seconds` later."""

    start: datetime
    end: datetime
    seconds: float


class Station(BaseModel, frozen=True):
    name: str
    source: str = ""
    deployments: tuple[Deployment, ...] = (Deployment(),)
    """In order. The first has no `since`."""
    corrections: tuple[Correction, ...] = ()
    checklist: tuple[str, ...] | None = None
    until: date | None = None

    def deployment_number(self, night: date) -> int:
        return sum(one.since is None or one.since <= night for one in self.deployments)

    def deployment(self, night: date) -> Deployment:
        return self.deployments[self.deployment_number(night) - 1]

    def locality(self, night: date) -> Locality:
        place = self.deployment(night)
        checklist = None if self.checklist is None else frozenset(self.checklist)
        return Locality(place.latitude, place.longitude, checklist)

    @property
    def is_described(self) -> bool:
        return self.deployments != (Deployment(),)
