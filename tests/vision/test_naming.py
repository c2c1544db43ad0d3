import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mothwatch.pipeline.vision.locality import Locality, Region
from mothwatch.pipeline.vision.naming import Evidence, name_moth, names_on_checklist
from mothwatch.storage.models import load_model, read_manifest

SHIPPED = read_manifest()


def named(likeness, allowed=None):
    scores = np.array([likeness.get(taxon.name, 0.0) for taxon in SHIPPED.taxa])
    return name_moth(Evidence(scores, 200), SHIPPED.taxa, SHIPPED.calibration, allowed)


@pytest.mark.parametrize(
    ("likeness", "taxon", "rank"),
    [
        ({"Noctua pronuba": 0.8}, "Noctua pronuba", "species"),
        ({"Noctua janthina/janthe": 0.8}, "Noctua janthina/janthe", "complex"),
        ({"Mesapamea": 0.8}, "Mesapamea", "genus"),
        ({"Noctua pronuba": 0.6, "Noctua comes": 0.6}, "Noctua", "genus"),
        ({"Noctua pronuba": 0.6, "Xestia baja": 0.6}, "Noctuidae", "family"),
        ({"Noctua pronuba": 0.6, "Biston betularia": 0.6}, "Lepidoptera", "order"),
        ({"Noctua pronuba": 0.12}, "Lepidoptera", "order"),
    ],
)
def test_the_most_specific_safe_name_is_given(likeness, taxon, rank):
    name = named(likeness)
    assert (name.taxon, name.rank) == (taxon, rank)
    assert len(name.candidates) == 5
    assert name.candidates[0].taxon in likeness


def test_a_species_off_the_checklist_is_not_replaced_by_one_on_it():
    likeness = {"Noctua pronuba": 0.8, "Noctua comes": 0.4}
    assert named(likeness, names_on_checklist(SHIPPED.taxa, frozenset({"Noctua comes"}))).taxon == "Noctua"
    assert named(likeness, names_on_checklist(SHIPPED.taxa, frozenset({"Arctia caja"}))).taxon == "Noctuidae"


def test_a_checklist_admits_complexes_and_ignores_case_and_authors():
    allowed = names_on_checklist(SHIPPED.taxa, frozenset({"noctua JANTHE", "Arctia caja (Linnaeus, 1758)"}))
    assert {"Noctua janthina/janthe", "Arctia caja"} <= allowed
    assert "Noctua pronuba" not in allowed


def test_a_station_abroad_gets_no_names_and_is_told_why():
    model, panama = load_model(), Locality(9.2, -79.8)
    assert named({"Noctua pronuba": 0.9}, model.allowed_names(panama)).taxon == "Lepidoptera"
    assert "mothwatch train" in model.region_notice(panama)
    assert model.allowed_names(Locality(56.2, 10.2)) is None
    assert model.allowed_names(Locality()) is None


def test_a_region_may_span_the_date_line():
    pacific = Region.checked("Pacific", -30, 170, 0, -170)
    assert [pacific.excludes(Locality(-17, east)) for east in (178, -175, 0)] == [False, False, True]


@given(st.dictionaries(st.sampled_from(SHIPPED.taxa), st.floats(0.01, 1), min_size=1, max_size=6))
def test_a_name_is_always_that_of_the_best_class_or_above_it(scores):
    name = named({taxon.name: score for taxon, score in scores.items()})
    (best,) = (taxon for taxon in scores if taxon.name == name.candidates[0].taxon)
    assert name.taxon in (best.name, best.genus, best.family, "Lepidoptera")
    assert SHIPPED.calibration.species.threshold <= name.confidence <= 1
