import zipfile

import pandas as pd
from dwca.read import DwCAReader

from mothwatch.storage.database import writing
from mothwatch.storage.home import open_home


def terms(row):
    return {term.rsplit("/", 1)[1]: value for term, value in row.data.items()}


def read(path):
    """Through a reader that knows only the standard."""
    with DwCAReader(str(path)) as archive:
        events = pd.DataFrame(map(terms, archive)).set_index("eventID")
        occurrences = pd.DataFrame(terms(one) for event in archive for one in event.extensions)
        assert archive.orphaned_extension_rows() == {"occurrence.txt": {}}
        assert events.index.is_unique and occurrences["occurrenceID"].is_unique
        return events, occurrences, archive.metadata.findtext("dataset/title")


def test_events_carry_effort_and_occurrences_add_up(export, site):
    events, occurrences, title = read(export("darwin-core", "--title", "<b>&"))
    assert title == "<b>&"
    assert len(events) == 9 and not events["eventDate"].str.startswith("2024-06-03").any()
    assert events.loc["camera:%3D1%2B1:2024-10-26", ["sampleSizeValue", "sampleSizeUnit"]].tolist() == [
        "3.0",
        "hour",
    ]
    totals = occurrences["individualCount"].astype(int).groupby(occurrences["basisOfRecord"]).sum()
    (machine,) = site.column("SELECT sum(individuals) FROM abundance")
    assert totals.to_dict() == {"HumanObservation": 15, "MachineObservation": machine}


def test_names_that_gbif_lacks_stand_under_a_higher_one_and_have_no_absences(export):
    _, occurrences, _ = read(export("darwin-core", "--station", "../x"))
    columns = ["verbatimIdentification", "scientificName", "taxonRank", "occurrenceStatus"]
    assert occurrences[columns].to_numpy().tolist() == [
        ["'@SUM(A1)", "Lepidoptera", "order", "present"],
        ["Noctua pronuba", "Noctua pronuba", "species", "present"],
        ["Oligia latruncula/strigilis/versicolor", "Oligia", "genus", "present"],
        ["Lepidoptera", "Lepidoptera", "order", "absent"],
        ["Noctua pronuba", "Noctua pronuba", "species", "absent"],
        ['<b>"x", y</b>', "Lepidoptera", "order", "present"],
        ["Noctua pronuba", "Noctua pronuba", "species", "absent"],
    ]


def test_a_species_is_absent_only_from_full_nights_that_could_have_named_it(export, home):
    def absent_from(change):
        with writing(open_home(home)) as connection:
            connection.execute(change)
        rows = read(export("darwin-core"))[1].query(
            "scientificName == 'Aglia tau' and occurrenceStatus == 'absent'"
        )
        return {event.removeprefix("camera:") for event in rows["eventID"]}

    seen = "INSERT INTO abundance VALUES ('nowhere', '2024-06-01', 'Aglia tau', 'species', 1, 1)"
    assert absent_from(seen) == {f"%3D1%2B1:2024-{day}" for day in ("06-01", "06-02", "10-26")}
    assert len(absent_from("UPDATE nights SET status = 'partial' WHERE night = '2024-06-02'")) == 2
    assert len(absent_from("UPDATE nights SET checklist = 'short' WHERE night = '2024-10-26'")) == 1
    assert len(absent_from("INSERT INTO checklists VALUES ('short', 'Aglia tau')")) == 2
    assert len(absent_from("UPDATE nights SET model_fingerprint = 'other' WHERE night = '2024-10-26'")) == 1


def test_coarse_and_simulated(export, simulated):
    path = export("darwin-core", "--coarsen", "0.1")
    events, occurrences, title = read(path)
    assert "simulated" in title and events["eventRemarks"].str.startswith("Simulated").all()
    assert set(occurrences["occurrenceRemarks"]) == {"Simulated"}
    assert set(events["coordinateUncertaintyInMeters"]) == {"7899", ""}
    with zipfile.ZipFile(path) as archive:
        assert not any(b"52.516" in archive.read(name) for name in archive.namelist())
