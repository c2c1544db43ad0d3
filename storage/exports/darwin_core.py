"""A Darwin Core sampling-event archive: an event for each sampled night, with what was and was not there."""

import tempfile
import zipfile
from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from mothwatch.pipeline.errors import MothwatchError
from mothwatch.storage.database import Connection
from mothwatch.storage.exports.delimited import write_csv
from mothwatch.storage.exports.selection import SIMULATED, ExportOptions, rows_in, selected, stations_in
from mothwatch.storage.files import replacing
from mothwatch.storage.home import Home

TERMS = "http://rs.tdwg.org/dwc/terms/"
LICENCES = {
    "CC0-1.0": ("Public Domain (CC0 1.0)", "publicdomain/zero/1.0"),
    "CC-BY-4.0": ("Creative Commons Attribution (CC-BY) 4.0 License", "licenses/by/4.0"),
    "CC-BY-NC-4.0": (
        "Creative Commons Attribution Non Commercial (CC-BY-NC) 4.0 License",
        "licenses/by-nc/4.0",
    ),
}
ABSTRACT = (
    "Moths counted at light, one event per station and night. A night without an event was not sampled. "
    "MachineObservation marks cameras' counts, named by a model unless they are verified, "
    "and HumanObservation marks people's. "
    "A genus, family or order holds only the moths that got no finer name."
)

EVENTS = """
SELECT id AS eventID, night || '/' || (night + 1) AS eventDate,
       if(identified_by = 'human', 'light trap', 'camera at a lit sheet') AS samplingProtocol,
       if(hours > 0, greatest(round(hours, 3), 0.001), 1) AS sampleSizeValue,
       if(hours > 0, 'hour', 'trap night') AS sampleSizeUnit,
       coalesce(frames || ' frames', '1 trap night')
           || coalesce(CASE trigger WHEN 'timed' THEN ', one every ' || round(interval_seconds, 1) || ' s'
                       WHEN 'motion' THEN ', on motion' WHEN 'mixed' THEN ', timed and on motion' END, '')
           AS samplingEffort,
       'station:' || url_encode(station) AS locationID, station AS locality,
       latitude AS decimalLatitude, longitude AS decimalLongitude,
       if(latitude NOT NULL, 'EPSG:4326', NULL) AS geodeticDatum,
       if(latitude NOT NULL, $uncertainty::INTEGER, NULL) AS coordinateUncertaintyInMeters,
       'Coordinates rounded to ' || $precision::DOUBLE || ' degrees' AS dataGeneralizations,
       nullif(concat_ws(' ', if(simulated, $simulated, NULL),
                        if(status = 'partial', 'A partial night.', NULL),
                        'Lamp: ' || lamp || '.'), '') AS eventRemarks
FROM sampled ORDER BY station, night, id
"""
# An absence needs a full night, and a species that could have been named on it.
ABSENCES = """
WITH species AS (
    SELECT DISTINCT identified_by, if(identified_by = 'human', station, '') AS recorder, taxon
    FROM export_counts c JOIN sampled USING (id) JOIN export_taxa USING (taxon)
    WHERE c.rank = 'species' AND matched),
possible AS (
    SELECT id, taxon FROM sampled n JOIN species s ON s.recorder = n.station
    WHERE n.identified_by = 'human' AND s.identified_by = 'human'
    UNION ALL
    SELECT id, taxon FROM sampled n JOIN model_taxa USING (model_fingerprint)
    LEFT JOIN taught_taxa USING (model_fingerprint, taxon)
    WHERE in_trends AND taxon IN (SELECT taxon FROM species WHERE identified_by = 'machine')
      AND coalesce(taught, 'in_region') IN ('both', if(species_named, 'in_region', 'abroad'))
      AND (n.checklist IS NULL OR taught NOT NULL
           OR (n.checklist, taxon) IN (SELECT (checklist, taxon) FROM checklists)))
SELECT DISTINCT id, taxon, 'species' AS rank, 0 AS individuals
FROM possible ANTI JOIN export_counts USING (id, taxon)
"""
EMPTY_NIGHTS = """
SELECT id, 'Lepidoptera' AS taxon, 'order' AS rank, 0 AS individuals
FROM sampled ANTI JOIN export_counts USING (id) WHERE in_trends
"""
# GBIF's backbone has neither complexes nor English names, so those stand under the nearest name that it has.
OCCURRENCES = """
SELECT id AS eventID, id || ':' || url_encode(taxon) AS occurrenceID,
       if(identified_by = 'human', 'HumanObservation', 'MachineObservation') AS basisOfRecord,
       if(individuals > 0, 'present', 'absent') AS occurrenceStatus,
       individuals AS individualCount, individuals AS organismQuantity, 'individuals' AS organismQuantityType,
       if(c.rank <> 'complex'
          AND (coalesce(matched, true) OR regexp_full_match(taxon, '[A-Z][a-z]+ [a-z-]+')),
          taxon, coalesce(genus, family, 'Lepidoptera')) AS scientificName,
       CASE scientificName WHEN taxon THEN c.rank WHEN genus THEN 'genus' WHEN family THEN 'family'
            ELSE 'order' END AS taxonRank,
       taxon AS verbatimIdentification, 'Animalia' AS kingdom, 'Lepidoptera' AS "order", family,
       if(scientificName = taxon, english_name, NULL) AS vernacularName,
       if(reviewed = individuals, reviewers, model || coalesce(' | ' || reviewers, '')) AS identifiedBy,
       CASE WHEN reviewed = individuals THEN 'verified' WHEN reviewed > 0 THEN 'partly verified'
            WHEN identified_by = 'machine' THEN 'unverified' END AS identificationVerificationStatus,
       if(simulated, 'Simulated', NULL) AS occurrenceRemarks
FROM ({rows}) c JOIN sampled USING (id) LEFT JOIN export_taxa USING (taxon) ORDER BY id, taxon
"""


def export_darwin_core(home: Home, out: Path, options: ExportOptions, absences: bool = True) -> list[str]:
    """Returns what GBIF would find lacking. Without `absences`, only a night without any moth has one."""
    parts = ["FROM export_counts", EMPTY_NIGHTS]
    rows = " UNION ALL BY NAME ".join(f"({part})" for part in ([*parts, ABSENCES] if absences else parts))
    values = {
        "uncertainty": options.uncertainty_metres,
        "precision": options.precision,
        "simulated": SIMULATED,
    }
    with selected(home, options) as connection, tempfile.TemporaryDirectory() as folder:
        connection.execute("CREATE TEMP VIEW sampled AS FROM export_nights WHERE status <> 'unusable'")
        if not rows_in(connection, "sampled"):
            raise MothwatchError("there is no usable night to export")
        tables = {
            "event": connection.sql(EVENTS, params=values),
            "occurrence": connection.sql(OCCURRENCES.format(rows=rows)),
        }
        with (
            replacing(out) as draft,
            zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        ):
            archive.writestr("meta.xml", _descriptor({name: table.columns for name, table in tables.items()}))
            archive.writestr("eml.xml", _metadata(connection, home, options))
            for name, table in tables.items():
                write_csv(table, path := Path(folder) / f"{name}.txt")
                archive.write(path, path.name)
        notices = []
        if unplaced := stations_in(connection, "sampled WHERE latitude IS NULL"):
            notices.append(f"These stations have no coordinates: {unplaced}.")
        if unknown := rows_in(
            connection, "export_taxa SEMI JOIN export_counts USING (taxon) WHERE NOT matched"
        ):
            notices.append(
                f"{unknown} names that people gave are not in the taxonomy; see verbatimIdentification."
            )
    if not (options.creator and options.licence):
        notices.append("GBIF takes an archive only with --creator and --licence.")
    return notices


def _descriptor(tables: Mapping[str, Sequence[str]]) -> bytes:
    archive = Element("archive", xmlns="http://rs.tdwg.org/dwc/text/", metadata="eml.xml")
    for (name, columns), (role, key) in zip(
        tables.items(), (("core", "id"), ("extension", "coreid")), strict=True
    ):
        table = SubElement(
            archive,
            role,
            rowType=TERMS + name.capitalize(),
            encoding="UTF-8",
            fieldsTerminatedBy=",",
            linesTerminatedBy=r"\n",
            fieldsEnclosedBy='"',
            ignoreHeaderLines="1",
        )
        _add(table, "files/location", f"{name}.txt")
        SubElement(table, key, index="0")
        for index, column in enumerate(columns):
            SubElement(table, "field", index=str(index), term=TERMS + column)
    return _document(archive)


def _metadata(connection: Connection, home: Home, options: ExportOptions) -> bytes:
    ((first, last),) = connection.sql("SELECT min(night), max(night) + 1 FROM sampled").fetchall()
    attributes = {
        "xmlns:eml": "eml://ecoinformatics.org/eml-2.1.1",
        "system": "http://gbif.org",
        "scope": "system",
    }
    eml = Element("eml:eml", attributes, packageId=f"mothwatch-{date.today()}")
    dataset = SubElement(eml, "dataset")
    creator = options.creator or "Not stated"
    _add(dataset, "title", options.titled(home))
    _add(dataset, "creator/organizationName", creator)
    _add(dataset, "metadataProvider/organizationName", creator)
    _add(dataset, "pubDate", str(date.today()))
    _add(dataset, "language", "eng")
    _add(dataset, "abstract/para", f"{SIMULATED} {ABSTRACT}" if home.simulated else ABSTRACT)
    if options.licence:
        title, path = LICENCES[options.licence]
        link = SubElement(_add(dataset, "intellectualRights/para", "This work is licensed under a "), "ulink")
        link.set("url", f"http://creativecommons.org/{path}/legalcode")
        _add(link, "citetitle", title)
    dates = _add(dataset, "coverage/temporalCoverage/rangeOfDates")
    _add(dates, "beginDate/calendarDate", str(first))
    _add(dates, "endDate/calendarDate", str(last))
    _add(dataset, "contact/organizationName", creator)
    return _document(eml)


def _add(element: Element, path: str, text: str | None = None) -> Element:
    for tag in path.split("/"):
        element = SubElement(element, tag)
    element.text = text
    return element


def _document(root: Element) -> bytes:
    indent(root)
    return tostring(root, "UTF-8", xml_declaration=True)
