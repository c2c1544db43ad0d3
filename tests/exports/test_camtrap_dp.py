import json

import frictionless
import jsonschema
import pandas as pd
import pytest
from referencing import Registry
from referencing.jsonschema import DRAFT4

from mothwatch.pipeline.errors import MothwatchError
from tests.requirements import reference_data

TABLES = ("deployments", "media", "observations")


def read(folder):
    return (pd.read_csv(folder / f"{name}.csv") for name in TABLES)


@pytest.mark.parametrize(
    "options", [(), ("--boxes", "--coarsen", "1", "--licence", "CC-BY-4.0", "--creator", "x")]
)
def test_it_validates_against_the_standard(export, options):
    def standard(name):
        return json.loads(reference_data(f"camtrap-dp/{name}.json").read_text("utf-8"))

    folder = export("camtrap-dp", *options)
    package = json.loads((folder / "datapackage.json").read_text("utf-8"))
    # The two schemas that the profile refers to by URL are not to be had offline.
    remote = (
        "https://specs.frictionlessdata.io/schemas/data-package.json",
        "http://json.schemastore.org/geojson.json",
    )
    registry = Registry().with_resources((url, DRAFT4.create_resource({})) for url in remote)
    jsonschema.Draft4Validator(standard("camtrap-dp-profile"), registry=registry).validate(package)
    del package["profile"]
    for resource in package["resources"]:
        resource["schema"] = standard(f"{resource['name']}-table-schema")
    report = frictionless.Package(package, basepath=str(folder)).validate()
    assert report.flatten(["type", "message"]) == []
    assert all(task.stats["rows"] for task in report.tasks) and len(report.tasks) == 3


def test_each_usable_night_is_a_deployment_and_each_insect_one_event(export, site):
    deployments, media, observations = read(export("camtrap-dp", "--boxes"))
    assert "cannot hold nowhere" in export.said and "imported counts" in export.said
    assert deployments[["deploymentStart", "deploymentEnd", "timestampIssues"]].to_numpy().tolist() == [
        ["2024-06-01T22:00:00+02:00", "2024-06-01T22:00:20+02:00", False],
        ["2024-06-02T22:00:00+02:00", "2024-06-02T22:00:20+02:00", False],
        ["2024-10-27T01:30:00+02:00", "2024-10-27T03:30:00+01:00", False],
        ["2024-06-01T12:00:00-05:00", "2024-06-02T12:00:00-05:00", True],
    ]
    assert len(media) == 10
    events = observations.query("observationLevel == 'event'")
    insects = "FROM individuals WHERE kind <> 'fixture' AND station <> 'nowhere'"
    assert events["count"].sum() == len(site.rows(insects)) > 0
    assert "camera:%3D1%2B1:2024-06-02" in set(events.query("observationType == 'blank'")["deploymentID"])
    assert set(observations["classificationMethod"]) == {"machine"}
    boxes = observations.query("observationLevel == 'media'")
    centres = (
        (boxes["bboxX"] + boxes["bboxWidth"] / 2) * 960,
        (boxes["bboxY"] + boxes["bboxHeight"] / 2) * 540,
    )
    assert ((centres[0] - 300).abs() + (centres[1] - 200).abs()).min() < 20


def test_it_holds_neither_exact_coordinates_nor_paths_and_says_that_it_is_simulated(export, site, simulated):
    folder = export("camtrap-dp", "--coarsen", "0.5")
    everything = "".join(path.read_text("utf-8") for path in folder.iterdir())
    assert not any(secret in everything for secret in ("52.516", "13.377", "9.154", str(site.source)))
    assert json.loads((folder / "datapackage.json").read_text("utf-8"))["title"].endswith("(simulated)")


def test_without_coordinates_it_says_what_to_do(export):
    with pytest.raises(MothwatchError, match=r"stations\.csv"):
        export("camtrap-dp", "--station", "nowhere")
