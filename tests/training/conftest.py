import pytest

from mothwatch.pipeline.simulation.drawn_moths import drawn_specimens
from mothwatch.pipeline.training.views import Subject
from mothwatch.storage.simulated_stations import write_portraits


def draw_dataset(folder, species=3, each=5, seed=0):
    specimens = drawn_specimens(species, each, seed)
    write_portraits([(specimen.label, Subject.of_cutout(specimen).photo) for specimen in specimens], folder)
    return folder


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    return draw_dataset(tmp_path_factory.mktemp("photos"))


@pytest.fixture(scope="session")
def unseen_photos(tmp_path_factory):
    return draw_dataset(tmp_path_factory.mktemp("unseen"), each=3, seed=1)
