import pytest

from mothwatch.orchestration.training import train
from mothwatch.orchestration.training_request import TrainingRequest
from mothwatch.pipeline.training import classification, layer_heads, loop
from mothwatch.storage.models import load_model
from tests.training.test_recipes import TINY_BACKBONE

STAGE = "Training on whole moths"


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(classification, "INVENTED_STRANGERS", 2)
    monkeypatch.setattr(layer_heads, "MOST_VIEWS", 2)


def train_until(photos, out, stop=None, seed=0):
    """The steps that it took and what it told."""
    steps, told = [], []

    def progress(items, title, total):
        for item in items:
            if title == STAGE:
                if len(steps) == stop:
                    raise KeyboardInterrupt
                steps.append(item)
            yield item

    options = {"recipe": "inception-parts", "no_parts": True, "backbone": TINY_BACKBONE, "epochs": 4}
    train(TrainingRequest(photos, out, seed=seed, **options), progress, told.append)
    return len(steps), " ".join(told)


def test_an_interrupted_training_goes_on_to_the_very_same_model(photos, tmp_path):
    straight, resumed, reseeded = (tmp_path / name / "model" for name in ("a", "b", "c"))
    assert train_until(photos, straight) == (4, "")
    for out in (resumed, reseeded):
        with pytest.raises(KeyboardInterrupt):
            train_until(photos, out, stop=2)
        assert not out.exists()

    steps, told = train_until(photos, resumed)
    assert steps == 2 and "Going on" in told
    assert load_model(resumed).fingerprint == load_model(straight).fingerprint
    assert list(resumed.parent.iterdir()) == [resumed]

    steps, told = train_until(photos, reseeded, seed=1)
    assert steps == 4 and "Starting afresh" in told
    assert load_model(reseeded).encoder.fingerprint != load_model(straight).encoder.fingerprint
