"""Where a model's species live, and what is known of where a station stands."""

from dataclasses import dataclass

from pydantic import BaseModel

from mothwatch.pipeline.errors import MothwatchError


@dataclass(frozen=True)
class Locality:
    latitude: float | None = None
    longitude: float | None = None
    checklist: frozenset[str] | None = None
    """Scientific names. Where given, no other species is named."""


class Region(BaseModel, frozen=True):
    name: str
    south: float
    west: float
    north: float
    east: float

    @classmethod
    def checked(cls, name: str, south: float, west: float, north: float, east: float) -> "Region":
        if not (-90 <= south < north <= 90 and abs(west) <= 180 and abs(east) <= 180):
            raise MothwatchError(
                f"the region {name} needs south, west, north and east in degrees, in that order"
            )
        return cls(name=name, south=south, west=west, north=north, east=east)

    def excludes(self, locality: Locality) -> bool:
        """Whether the station is known to lie outside. `west` > `east` spans the date line."""
        if locality.latitude is None or locality.longitude is None:
            return False
        span = self.east - self.west if self.east >= self.west else self.east - self.west + 360
        return not (
            self.south <= locality.latitude <= self.north and (locality.longitude - self.west) % 360 <= span
        )
