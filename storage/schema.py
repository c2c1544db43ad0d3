"""The tables and views of mothwatch.duckdb. Their SQL and the data dictionary both come from here.

Names ending in `_at` are the station's local time, and those ending in `_utc` are UTC. Neither carries a
zone, so no result depends on the zone of the machine that reads it.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    doc: str


@dataclass(frozen=True)
class Table:
    name: str
    row: str
    """Continues "One row per"."""
    columns: tuple[Column, ...]
    query: str | None = None
    """Makes it a view. `{frames}` and the like stand for that part of every night's file in the record."""


STATION = Column("station", "VARCHAR", "The station's name.")
NIGHT = Column("night", "DATE", "The evening's date. A night runs from noon to noon, local time.")
KEY = Column("key", "VARCHAR", "The frame's path below its source.")
INDIVIDUAL = Column("individual", "VARCHAR", "The individual's id, derived from its first frame and box.")
TAXON = Column("taxon", "VARCHAR", "A scientific name. A moth that cannot be named is `Lepidoptera`.")
RANK = Column("rank", "VARCHAR", "`species`, `complex`, `genus`, `family` or `order`.")
MODEL = Column("model", "VARCHAR", "The model's name.")
MODEL_FINGERPRINT = Column("model_fingerprint", "VARCHAR", "Changes with any weight or setting of the model.")
DEPLOYMENT = Column("deployment", "INTEGER", "Counts from 1 within a station, in order of `since`.")
SOURCE = Column("source", "VARCHAR", "The folder or `s3://` address that it was last read from.")
CHECKLIST = Column("checklist", "VARCHAR", "The id of the species checklist that applied, if any.")
KIND = Column("kind", "VARCHAR", "`moth`, `other_insect` or `fixture`.")
ACTION = Column("action", "INTEGER", "The action's number, from 1.")
REVIEWER = Column("reviewer", "VARCHAR", "Who gave the verdict.")
TRACK = Column("track", "VARCHAR", "The id that the machine gave the track.")
MACHINE_TAXON = Column("machine_taxon", "VARCHAR", "The machine's name; null unless it took it for a moth.")
SEEN = (
    Column("first_seen", "TIMESTAMP", "Local time; null where only the order of frames is known."),
    Column("last_seen", "TIMESTAMP", "Local time."),
    Column("frames", "INTEGER", "How many frames show it."),
)
COUNT = (
    STATION,
    NIGHT,
    TAXON,
    RANK,
    Column("individuals", "INTEGER", "How many moths got this name and no more specific one."),
    Column("peak", "INTEGER", "The most of them on one frame."),
)
DESCRIBED = (
    Column("taxon", "VARCHAR", "Its scientific name."),
    RANK,
    Column("genus", "VARCHAR", "If known."),
    Column("family", "VARCHAR", "If known."),
    Column("english_name", "VARCHAR", "If known."),
    Column("gbif_key", "BIGINT", "Its key in the GBIF backbone, if known."),
)
PLACE = (
    Column("latitude", "DOUBLE", "Degrees north, if known."),
    Column("longitude", "DOUBLE", "Degrees east, if known."),
    Column("timezone", "VARCHAR", "An IANA zone, or an offset such as `UTC+02:00`, if known."),
)
BOX = (
    Column("x0", "FLOAT", "The left edge, in pixels of the upright full frame."),
    Column("y0", "FLOAT", "The top edge."),
    Column("x1", "FLOAT", "The right edge."),
    Column("y1", "FLOAT", "The bottom edge."),
)

TABLES: tuple[Table, ...] = (
    Table(
        "stations",
        "camera station, as its latest deployment describes it",
        (
            STATION,
            *PLACE,
            SOURCE,
            Column("until", "DATE", "The day on which it was taken down, if it was."),
        ),
    ),
    Table(
        "deployments",
        "period in which a station's lamp, camera, position and schedule stayed the same",
        (
            STATION,
            DEPLOYMENT,
            Column("since", "DATE", "Its first night. Null for a station's first deployment."),
            *PLACE,
            Column("lamp", "VARCHAR", "As given in stations.csv."),
            Column("camera", "VARCHAR", "As given in stations.csv."),
            Column("schedule", "VARCHAR", "As given in stations.csv."),
        ),
    ),
    Table(
        "nights",
        "station and night with any image file",
        (
            STATION,
            NIGHT,
            Column("status", "VARCHAR", "`complete`, `partial` or `unusable`. `health` gives the reasons."),
            Column("frames", "INTEGER", "How many frames were used."),
            Column("hours", "DOUBLE", "True hours from the first used frame to the last; null if untimed."),
            MODEL,
            MODEL_FINGERPRINT,
            DEPLOYMENT,
            Column("files", "INTEGER", "How many image files it has, used or not."),
            Column("interval_seconds", "DOUBLE", "The usual time between frames; null with too few to tell."),
            Column(
                "trigger",
                "VARCHAR",
                "`timed`; `motion`; `mixed`, for motion frames between timed ones; null if unknown.",
            ),
            Column("started_at", "TIMESTAMP", "The local time of the first used frame."),
            Column("ended_at", "TIMESTAMP", "The local time of the last used frame."),
            Column("started_utc", "TIMESTAMP", "`started_at` in UTC, where the time zone is known."),
            Column("ended_utc", "TIMESTAMP", "`ended_at` in UTC, where the time zone is known."),
            Column("species_named", "BOOLEAN", "False where the station lies outside the model's region."),
            CHECKLIST,
            SOURCE,
            Column("revision", "VARCHAR", "A fingerprint of its frames, settings and model."),
        ),
    ),
    Table(
        "health",
        "problem found with a night or a station",
        (
            STATION,
            Column("night", "DATE", "Null where it concerns frames that belong to no night."),
            Column("finding", "VARCHAR", "The kind of problem, such as `short_night` or `lamp_off`."),
            Column("effect", "VARCHAR", "What it makes the night: `unusable`, `partial`, or `none`."),
            Column("message", "VARCHAR", "What was seen, and the remedy where there is one."),
        ),
    ),
    Table(
        "frames",
        "image file",
        (
            STATION,
            Column("night", "DATE", "Null where the frame was set aside for want of a believable time."),
            KEY,
            Column("captured_at", "TIMESTAMP", "Local time; null where only the order is known."),
            Column("captured_utc", "TIMESTAMP", "UTC, where the time zone is known."),
            Column("problem", "VARCHAR", "Why the frame was not used; null if it was."),
            Column("position", "INTEGER", "Its place in the night's order, from 0."),
            Column("width", "INTEGER", "In pixels, upright."),
            Column("height", "INTEGER", "In pixels, upright."),
            SOURCE,
            Column("digest", "VARCHAR", "The XXH3-128 hash of its bytes."),
        ),
        "FROM {frames}",
    ),
    Table(
        "detections",
        "box",
        (STATION, NIGHT, KEY, *BOX, INDIVIDUAL, Column("score", "FLOAT", "The detector's score, 0 to 1.")),
        """SELECT box.* REPLACE (coalesce(moved.individual, box.individual) AS individual)
           FROM {detections} box LEFT JOIN regrouped moved
               ON (moved.station, moved.night, moved.track, moved.key)
                = (box.station, box.night, box.individual, box.key)
           WHERE box.individual IS NOT NULL""",
    ),
    Table(
        "individuals",
        "insect or object followed through a night, with verdicts applied",
        (
            STATION,
            NIGHT,
            INDIVIDUAL,
            KIND,
            Column("taxon", "VARCHAR", "A scientific name; null unless it is a moth."),
            RANK,
            Column(
                "confidence", "FLOAT", "The machine's in that name, 0 to 1; null where a reviewer gave it."
            ),
            *SEEN,
            Column(
                "candidates",
                "STRUCT(taxon VARCHAR, probability FLOAT)[]",
                "The five likeliest classes, before any rejection or roll-up.",
            ),
            Column("reviewer", "VARCHAR", "Who gave or confirmed the name; null where only the machine did."),
            MACHINE_TAXON,
        ),
        """SELECT seen.station, seen.night, coalesce(r.individual, seen.individual) AS individual,
               coalesce(r.kind, if(put.individual IS NULL, seen.kind, 'fixture')) AS kind,
               CASE WHEN r.track NOT NULL THEN r.taxon
                    WHEN put.individual IS NULL THEN coalesce(renamed.taxon, seen.taxon) END AS taxon,
               CASE WHEN r.track NOT NULL THEN r.rank
                    WHEN put.individual IS NULL THEN coalesce(renamed.rank, seen.rank) END AS rank,
               if(put.individual IS NULL AND r.reviewer IS NULL, seen.confidence, NULL) AS confidence,
               coalesce(r.first_seen, seen.first_seen) AS first_seen,
               coalesce(r.last_seen, seen.last_seen) AS last_seen,
               coalesce(r.frames, seen.frames) AS frames, seen.candidates, r.reviewer,
               if(put.individual IS NULL, coalesce(renamed.taxon, seen.taxon), NULL) AS machine_taxon
           FROM {individuals} seen LEFT JOIN stayed_put put USING (station, night, individual)
           LEFT JOIN renamed ON renamed.old_name = seen.taxon
           LEFT JOIN reviewed r ON (r.station, r.night, r.track) = (seen.station, seen.night, seen.individual)
           WHERE r.track IS NULL OR r.individual NOT NULL""",
    ),
    Table(
        "views",
        "kept crop of an individual",
        (
            STATION,
            NIGHT,
            INDIVIDUAL,
            Column("position", "INTEGER", "0 for the best view."),
            KEY,
            *BOX,
            Column("jpeg", "BLOB", "The crop. It outlives the frame."),
            Column(
                "parts", "FLOAT[][]", "x0, y0, x1, y1 of each informative part, in fractions of the crop."
            ),
            Column("encoder", "VARCHAR", "The fingerprint of the network that made `embedding`."),
            Column("embedding", "BLOB", "Little-endian float16 values; null for what is plainly no moth."),
        ),
        """SELECT kept.* REPLACE (coalesce(moved.individual, kept.individual) AS individual,
                                  coalesce(moved.view, kept.position) AS position)
           FROM {views} kept LEFT JOIN regrouped moved
               ON (moved.station, moved.night, moved.track, moved.key)
                = (kept.station, kept.night, kept.individual, kept.key)""",
    ),
    Table("abundance", "station, usable night and moth taxon, with verdicts applied", COUNT),
    Table(
        "machine_abundance",
        "station, usable night and moth taxon, as the machine counted. Trends rest on it",
        COUNT,
        "FROM abundance ANTI JOIN reviewed_nights USING (station, night) UNION ALL FROM before_review",
    ),
    Table(
        "stayed_put",
        "individual that is a `fixture` because it lay in the same place on the nights before",
        (STATION, NIGHT, INDIVIDUAL),
    ),
    Table(
        "model_taxa",
        "class of each model that has been used",
        (MODEL_FINGERPRINT, MODEL, *DESCRIBED),
    ),
    Table(
        "taught_taxa",
        "class of a model in use that reviewers' examples have made nameable somewhere",
        (
            MODEL_FINGERPRINT,
            DESCRIBED[0],
            Column("taught", "VARCHAR", "Where: `in_region` of the model, `abroad`, or `both`."),
        ),
    ),
    Table(
        "taxa",
        "class of a model in use, or taxon that a standing verdict names",
        DESCRIBED,
        """SELECT DISTINCT ON (taxon) * FROM (
               FROM reviewed_taxa SEMI JOIN (FROM actions WHERE NOT undone) USING (action)
               UNION ALL BY NAME FROM model_taxa)
           WHERE taxon NOT IN (SELECT old_name FROM renamed)
           ORDER BY taxon, family IS NULL, action DESC NULLS LAST, gbif_key, english_name""",
    ),
    Table(
        "checklists",
        "name on a species checklist. A night with a checklist gives no other species name",
        (CHECKLIST, Column("taxon", "VARCHAR", "A scientific name.")),
    ),
    Table(
        "actions",
        "action of a reviewer, undone or not",
        (
            ACTION,
            REVIEWER,
            Column("given_utc", "TIMESTAMP", "When."),
            Column("what", "VARCHAR", "`name`, `split`, `merge`, `rename` or `undo`."),
            Column("individuals", "INTEGER", "How many it concerns."),
            Column("name", "VARCHAR", "The name that it gives, where that is one for all."),
            Column("old_name", "VARCHAR", "The name that a `rename` replaces."),
            Column("undoes", "INTEGER", "The action that an `undo` takes back."),
            Column("undone", "BOOLEAN", "Whether a later action has taken it back."),
        ),
    ),
    Table(
        "verdicts",
        "individual in an action, under the night and id that it had then",
        (
            ACTION,
            Column("position", "INTEGER", "Its place in the action, from 0."),
            STATION,
            NIGHT,
            INDIVIDUAL,
            TRACK,
            REVIEWER,
            Column("name", "VARCHAR", "A taxon, `other_insect` or `fixture`; null in a split or merge."),
            Column("audit_of", "VARCHAR", "The fingerprint of the model whose random audit drew it."),
            Column(
                "anchors",
                "STRUCT(key VARCHAR, digest VARCHAR, box DOUBLE[], neighbours DOUBLE[][])[]",
                "The frames and boxes by which it is found again, each with the boxes that overlapped it.",
            ),
        ),
    ),
    Table(
        "reviewed",
        "individual that standing verdicts have named or regrouped, or track merged into another",
        (
            STATION,
            NIGHT,
            TRACK,
            Column("individual", "VARCHAR", "Its id now; null for a track that was merged into another."),
            KIND,
            Column("taxon", "VARCHAR", "A scientific name; null unless it is a moth."),
            RANK,
            *SEEN,
            Column("reviewer", "VARCHAR", "Who named it last; null if it was only regrouped."),
            Column("action", "INTEGER", "The action that named it last."),
            MACHINE_TAXON,
            Column(
                "slot", "INTEGER", "Its place, by id, among the night's tracks with that `machine_taxon`."
            ),
            Column("audited", "BOOLEAN", "Whether it was named in the random audit of the night's model."),
        ),
    ),
    Table(
        "lost_verdicts",
        "standing verdict whose frames the night has, but no box of an individual where it points",
        (STATION, NIGHT, ACTION, INDIVIDUAL),
    ),
    Table(
        "regrouped",
        "box of a track that was split or merged; for Mothwatch's own use",
        (STATION, NIGHT, TRACK, KEY, INDIVIDUAL, Column("view", "INTEGER", "Its `position` in `views`.")),
    ),
    Table(
        "reviewed_nights",
        "night that a verdict or a renamed taxon bears on; for Mothwatch's own use",
        (
            STATION,
            NIGHT,
            Column("actions", "INTEGER[]", "The standing actions that have a verdict on its frames."),
            Column("basis", "VARCHAR", "A fingerprint of its rows in `abundance`."),
        ),
    ),
    Table("before_review", "row of `machine_abundance` on those nights; for Mothwatch's own use", COUNT),
    Table(
        "reviewed_taxa",
        "taxon that an action names; for Mothwatch's own use",
        (ACTION, *DESCRIBED, Column("own", "BOOLEAN", "Whether a reviewer brought it in.")),
    ),
    Table(
        "renamed",
        "name that reviewers have replaced everywhere",
        (Column("old_name", "VARCHAR", "Such as `Morphospecies 3`."), *DESCRIBED),
    ),
    Table(
        "published",
        "night or station whose record these tables reflect; for Mothwatch's own use",
        (
            STATION,
            Column("night", "DATE", "Null for the station as a whole."),
            Column("basis", "VARCHAR", "A fingerprint of what the rows were derived from."),
        ),
    ),
)


def table(name: str) -> Table:
    return next(table for table in TABLES if table.name == name)


def data_dictionary() -> str:
    """The Markdown that ends docs/data.md."""
    return "\n".join(
        f"### `{table.name}`\n\nOne row per {table.row}.\n\n| column | type | meaning |\n|---|---|---|\n"
        + "".join(f"| `{column.name}` | `{column.type}` | {column.doc} |\n" for column in table.columns)
        for table in TABLES
    )


if __name__ == "__main__":
    print(data_dictionary(), end="")
