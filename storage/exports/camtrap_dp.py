"""Camtrap DP 1.0.2. Each night is a deployment, because readers take a deployment for unbroken effort."""

import json
from contextlib import ExitStack
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import pyarrow as pa
from duckdb import DuckDBPyRelation as Relation

from mothwatch.pipeline.captures.zones import zone
from mothwatch.pipeline.errors import MothwatchError
from mothwatch.storage.database import Connection
from mothwatch.storage.exports.delimited import write_csv
from mothwatch.storage.exports.selection import SIMULATED, ExportOptions, rows_in, selected, stations_in
from mothwatch.storage.files import replacing, write_whole
from mothwatch.storage.home import Home

STANDARD = "https://raw.githubusercontent.com/tdwg/camtrap-dp/1.0.2"
FIELDS = {
    "deployments": """deploymentID locationID locationName latitude longitude coordinateUncertainty
        deploymentStart deploymentEnd setupBy cameraID cameraModel cameraDelay cameraHeight cameraDepth
        cameraTilt cameraHeading detectionDistance timestampIssues baitUse featureType habitat
        deploymentGroups deploymentTags deploymentComments""",
    "media": """mediaID deploymentID captureMethod timestamp filePath filePublic fileName fileMediatype
        exifData favorite mediaComments""",
    "observations": """observationID deploymentID mediaID eventID eventStart eventEnd observationLevel
        observationType cameraSetupType scientificName count lifeStage sex behavior individualID
        individualPositionRadius individualPositionAngle individualSpeed bboxX bboxY bboxWidth bboxHeight
        classificationMethod classifiedBy classificationTimestamp classificationProbability observationTags
        observationComments""",
}
DESCRIPTION = (
    "Insects photographed on a lit sheet, then followed and named by Mothwatch. Each deployment is one night "
    "at one station; a night without a deployment was not sampled. Each event is one insect, counted once."
)

PREPARE = """
CREATE TEMP MACRO stamp(local, minutes) AS strftime(local, '%Y-%m-%dT%H:%M:%S')
    || printf('%s%02d:%02d', if(minutes < 0, '-', '+'), abs(minutes) // 60, abs(minutes) % 60);
CREATE TEMP TABLE watched AS
    SELECT *, coalesce(started_at, night + INTERVAL 12 HOUR) AS opens,
           coalesce(ended_at, night + INTERVAL 36 HOUR) AS closes,
           coalesce(date_diff('minute', started_utc, started_at), usual) AS opening_offset,
           coalesce(date_diff('minute', ended_utc, ended_at), usual) AS closing_offset
    FROM export_nights JOIN offsets USING (id);
CREATE TEMP TABLE shown AS
    SELECT id, key, position, width, height, trigger,
           id || ':' || md5(key)[:16] AS media,
           stamp(coalesce(captured_at, night + INTERVAL 24 HOUR),
                 coalesce(date_diff('minute', captured_utc, captured_at), opening_offset)) AS taken
    FROM frames JOIN watched USING (station, night) WHERE problem IS NULL;
CREATE TEMP VIEW boxes AS
    SELECT shown.*, individual, x0, y0, x1, y1
    FROM detections JOIN watched w USING (station, night) JOIN shown USING (id, key);
CREATE TEMP TABLE insects AS
    SELECT id, individual, id || ':' || individual AS insect,
           CASE WHEN kind <> 'moth' THEN 'Arthropoda'
                WHEN informal IS NULL THEN i.taxon ELSE coalesce(genus, family, 'Lepidoptera') END AS taxon,
           CASE WHEN kind <> 'moth' THEN 'phylum' WHEN informal IS NULL THEN i.rank
                WHEN genus NOT NULL THEN 'genus' WHEN family NOT NULL THEN 'family' ELSE 'order' END AS rank,
           informal, model, reviewer, given_utc,
           if(kind = 'moth' AND reviewer IS NULL, round(least(confidence, 1)::DOUBLE, 4), NULL) AS confidence
    FROM individuals i JOIN watched USING (station, night)
    LEFT JOIN (SELECT taxon AS informal, genus, family FROM export_taxa
               WHERE NOT matched AND NOT regexp_full_match(taxon, '[A-Z][a-z]+ [a-z-]+'))
        ON informal = i.taxon
    LEFT JOIN (SELECT station, night, individual, given_utc FROM reviewed JOIN actions USING (action))
        USING (station, night, individual)
    WHERE kind <> 'fixture'
"""
DEPLOYMENTS = """
SELECT id AS deploymentID, 'station:' || url_encode(station) AS locationID, station AS locationName,
       latitude, longitude, $uncertainty::INTEGER AS coordinateUncertainty,
       stamp(opens, opening_offset) AS deploymentStart, stamp(closes, closing_offset) AS deploymentEnd,
       camera AS cameraModel, started_utc IS NULL AS timestampIssues, true AS baitUse,
       'station:' || url_encode(station) || ' | setup:' || deployment AS deploymentGroups,
       concat_ws(' | ', 'bait:light', 'night:' || night, 'status:' || status, 'trigger:' || trigger,
                 'lamp:' || replace(lamp, '|', '/'), if(simulated, 'simulated', NULL)) AS deploymentTags,
       CASE WHEN started_at IS NULL THEN 'Only the night is known, not the times of its frames.'
            WHEN started_utc IS NULL THEN 'The time zone is not known; the offset follows the longitude.'
       END AS deploymentComments
FROM watched ORDER BY station, night
"""
MEDIA = """
SELECT media AS mediaID, id AS deploymentID,
       CASE trigger WHEN 'timed' THEN 'timeLapse' WHEN 'motion' THEN 'activityDetection' END AS captureMethod,
       taken AS timestamp, 'frames/' || replace(key, '..', '%2E%2E') AS filePath, false AS filePublic,
       string_split(key, '/')[-1] AS fileName,
       if(lower(key) LIKE '%.png', 'image/png', 'image/jpeg') AS fileMediatype
FROM shown ORDER BY id, position
"""
NAMED = """'animal' AS observationType, taxon AS scientificName, 1 AS count,
    coalesce(reviewer, model) AS classifiedBy, confidence AS classificationProbability,
    if(reviewer IS NULL, 'machine', 'human') AS classificationMethod,
    strftime(given_utc, '%Y-%m-%dT%H:%M:%SZ') AS classificationTimestamp,
    concat_ws(' | ', 'rank:' || rank, 'morphospecies:' || replace(informal, '|', '/')) AS observationTags"""
EVENTS = f"""
SELECT insect AS observationID, id AS deploymentID, insect AS eventID, eventStart, eventEnd,
       'event' AS observationLevel, {NAMED}
FROM insects JOIN (
    SELECT id, individual, arg_min(taken, position) AS eventStart, arg_max(taken, position) AS eventEnd
    FROM boxes GROUP BY ALL) USING (id, individual)
UNION ALL BY NAME
SELECT id || ':blank' AS observationID, id AS deploymentID, id || ':blank' AS eventID,
       stamp(opens, opening_offset) AS eventStart, stamp(closes, closing_offset) AS eventEnd,
       'event' AS observationLevel, 'blank' AS observationType, 'machine' AS classificationMethod,
       model AS classifiedBy
FROM watched ANTI JOIN insects USING (id)
"""
BOXES = f"""
SELECT insect || ':' || position AS observationID, id AS deploymentID, media AS mediaID, insect AS eventID,
       taken AS eventStart, taken AS eventEnd, 'media' AS observationLevel, {NAMED},
       round(least(greatest(x0, 0) / width, 1)::DOUBLE, 5) AS bboxX,
       round(least(greatest(y0, 0) / height, 1)::DOUBLE, 5) AS bboxY,
       greatest(round(least(x1 / width, 1) - bboxX, 5), 0.00001) AS bboxWidth,
       greatest(round(least(y1 / height, 1) - bboxY, 5), 0.00001) AS bboxHeight
FROM insects JOIN boxes USING (id, individual)
"""


def export_camtrap_dp(home: Home, out: Path, options: ExportOptions, boxes: bool = False) -> list[str]:
    """Returns what was left out. `boxes` adds an observation for every box on every frame."""
    with selected(home, options) as connection, ExitStack() as drafts:
        notices = _choose_nights(connection)
        connection.execute(PREPARE)
        observations = f"{EVENTS} UNION ALL BY NAME {BOXES}" if boxes else EVENTS
        tables = {
            "deployments": connection.sql(DEPLOYMENTS, params={"uncertainty": options.uncertainty_metres}),
            "media": connection.sql(MEDIA),
            "observations": connection.sql(f"FROM ({observations}) ORDER BY deploymentID, eventStart, 1"),
        }
        for name, rows in tables.items():
            write_csv(_with_every_field(rows, name), drafts.enter_context(replacing(out / f"{name}.csv")))
        package = _package(connection, home, options, boxes)
    write_whole(out / "datapackage.json", json.dumps(package, indent=2, ensure_ascii=False).encode())
    return notices


def _choose_nights(connection: Connection) -> list[str]:
    """Leaves `offsets`: the minutes east of UTC for each night that the format can hold."""
    usable = "export_nights WHERE identified_by = 'machine' AND status <> 'unusable'"
    placed = f"SELECT id, night, timezone, longitude FROM {usable} AND latitude + longitude NOT NULL"
    nights = connection.sql(placed).fetchall()
    notices = []
    if unplaced := stations_in(connection, f"{usable} AND latitude + longitude IS NULL"):
        notices.append(
            f"Camtrap DP needs coordinates, so it cannot hold {unplaced}. Give their latitude, longitude and "
            "timezone in stations.csv, and run again."
        )
    if rows_in(connection, "export_nights WHERE identified_by = 'human'"):
        notices.append(
            "Camtrap DP cannot hold imported counts, which have no pictures. The other formats do."
        )
    if not nights:
        raise MothwatchError(" ".join(["there is no usable camera night to export.", *notices]))
    offsets = []
    for _, night, timezone, longitude in nights:
        known = (
            zone(timezone).utcoffset(datetime(night.year, night.month, night.day, 23)) if timezone else None
        )
        offsets.append(round(longitude / 15) * 60 if known is None else int(known.total_seconds() / 60))
    connection.register("offsets", pa.table({"id": [night[0] for night in nights], "usual": offsets}))
    return notices


def _with_every_field(rows: Relation, table: str) -> Relation:
    """The standard wants all its columns, in its order."""
    columns = (f'"{name}"' if name in rows.columns else f'NULL AS "{name}"' for name in FIELDS[table].split())
    return rows.project(", ".join(columns))


def _package(connection: Connection, home: Home, options: ExportOptions, boxes: bool) -> dict[str, object]:
    ((west, south, east, north, start, end, triggers),) = connection.sql(
        """SELECT min(longitude), min(latitude), max(longitude), max(latitude), min(opens)::DATE,
                  max(closes)::DATE, list(DISTINCT trigger) FROM watched"""
    ).fetchall()
    methods = {
        "timeLapse": set(triggers) - {"motion"},
        "activityDetection": set(triggers) & {"motion", "mixed"},
    }
    corners = [[west, south], [east, south], [east, north], [west, north], [west, south]]
    package: dict[str, object] = {
        "profile": f"{STANDARD}/camtrap-dp-profile.json",
        "resources": [
            {
                "name": name,
                "path": f"{name}.csv",
                "profile": "tabular-data-resource",
                "format": "csv",
                "mediatype": "text/csv",
                "encoding": "utf-8",
                "schema": f"{STANDARD}/{name}-table-schema.json",
            }
            for name in FIELDS
        ],
        "created": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        "title": options.titled(home),
        "description": f"{SIMULATED} {DESCRIPTION}" if home.simulated else DESCRIPTION,
        "contributors": [
            {"title": options.creator, "role": "contact"}
            if options.creator
            else {"title": "Mothwatch", "role": "contributor"}
        ],
        "sources": [{"title": "Mothwatch", "version": version("mothwatch")}],
        "project": {
            "title": options.titled(home),
            "samplingDesign": "targeted",
            "captureMethod": [method for method, used in methods.items() if used],
            "individualAnimals": False,
            "observationLevel": ["event", "media"] if boxes else ["event"],
        },
        "spatial": {"type": "Polygon", "bbox": [west, south, east, north], "coordinates": [corners]},
        "temporal": {"start": str(start), "end": str(end)},
        "taxonomic": _taxonomic(connection),
    }
    if options.precision:
        package["coordinatePrecision"] = options.precision
    if options.licence:
        package["licenses"] = [{"name": options.licence, "scope": scope} for scope in ("data", "media")]
    return package


def _taxonomic(connection: Connection) -> list[dict[str, object]]:
    rows = connection.sql(
        """SELECT DISTINCT taxon AS scientificName, 'https://www.gbif.org/species/' || gbif_key AS taxonID,
                  nullif(i.rank, 'complex') AS taxonRank, 'Animalia' AS kingdom,
                  if(i.rank <> 'phylum', 'Lepidoptera', NULL) AS "order", family, genus,
                  if(english_name NOT NULL, {'eng': english_name}, NULL) AS vernacularNames
           FROM insects i LEFT JOIN export_taxa USING (taxon) ORDER BY 1"""
    )
    return [{key: value for key, value in row.items() if value} for row in rows.to_arrow_table().to_pylist()]
