"""Sparing the encoder the plain sheet must never cost it a piece of the moth."""

import numpy as np
import pytest

from mothwatch.pipeline.captures.pictures import resized
from mothwatch.pipeline.simulation.camera import photographed
from mothwatch.pipeline.simulation.composer import Placement, paste
from mothwatch.pipeline.simulation.drawn_moths import drawn_specimens
from mothwatch.pipeline.simulation.sheets import plain_sheet
from mothwatch.pipeline.vision.patches import telling_patches
from mothwatch.storage.models import load_model

SIDE, ACROSS = 224, 16


def crop_and_cover(moth, seed, x=112, length=170):
    """A noisy crop, and the share of each patch that the moth covers."""
    rng = np.random.default_rng(seed)
    placement = Placement(moth, x, 112, length, rng.uniform(0, 360))
    sheet, dark, light = (
        plain_sheet(rng, SIDE, SIDE),
        *(np.full((SIDE, SIDE, 3), v, np.uint8) for v in (0, 255)),
    )
    for ground in (sheet, dark, light):
        paste(ground, placement)
    opaque = (np.abs(light.astype(int) - dark).max(axis=2) < 10).astype(np.float32)
    return photographed(sheet, rng, harshness=0.5), resized(opaque, ACROSS, ACROSS).ravel()


@pytest.mark.parametrize(("x", "length"), [(112, 170), (70, 110)])
def test_the_moth_is_kept_and_much_of_the_sheet_is_not(x, length):
    counts = []
    for seed, moth in enumerate(drawn_specimens(12, 1)):
        crop, cover = crop_and_cover(moth, seed, x, length)
        kept = telling_patches(crop, ACROSS)
        assert cover[kept].sum() > 0.97 * cover.sum() > 5
        counts.append(len(kept))
    assert np.mean(counts) < 0.6 * ACROSS**2


def test_a_picture_without_plain_ground_keeps_every_patch():
    mottled = resized(np.random.default_rng(0).integers(256, size=(40, 40, 3), dtype=np.uint8), SIDE, SIDE)
    assert telling_patches(mottled, ACROSS).tolist() == list(range(ACROSS**2))


def test_a_description_does_not_depend_on_its_batch_and_its_parts_lie_on_the_moth():
    encoder, moths = load_model().encoder, drawn_specimens(3, 1)
    crops, covers = zip(
        *(
            crop_and_cover(moth, 0, x, length)
            for moth, x, length in zip(moths, (70, 112, 150), (110, 230, 110), strict=True)
        ),
        strict=True,
    )
    assert len({len(telling_patches(crop, ACROSS)) for crop in crops}) == 2
    for crop, cover, together in zip(crops, covers, encoder.describe(crops, quarter_turns=1), strict=True):
        (alone,) = encoder.describe([crop], quarter_turns=1)
        assert np.corrcoef(alone.embedding, together.embedding)[0, 1] > 0.999
        boxes = (np.array(together.parts) * ACROSS).astype(int)
        grid = cover.reshape(ACROSS, ACROSS)
        assert np.mean([grid[y0:y1, x0:x1].mean() for x0, y0, x1, y1 in boxes]) > 0.3
