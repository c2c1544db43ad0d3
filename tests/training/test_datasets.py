import shutil

import pytest
from PIL import Image

from mothwatch.pipeline.errors import MothwatchError
from mothwatch.pipeline.training.photos import tidy
from mothwatch.storage.datasets import read_photos, read_taxonomy
from mothwatch.storage.labelled_boxes import read_boxed_frames
from mothwatch.storage.models import model_taxa


def test_duplicates_damaged_files_and_small_classes_are_left_out_and_listed(photos, tmp_path):
    dataset = shutil.copytree(photos, tmp_path / "photos")
    first, second, third = (sorted(folder.iterdir()) for folder in sorted(dataset.iterdir()))
    Image.open(first[0]).resize((400, 400)).save(first[0].with_name("z resized.PNG"))
    shutil.copy(first[1], second[0].with_name("misfiled.jpg"))
    second[0].write_bytes(second[0].read_bytes()[:900])
    for path in third[2:]:
        path.unlink()
    (dataset / ".DS_Store").touch()
    tidied = tidy(read_photos(dataset), least=3, most=400)
    assert {photo.name for photo in tidied.photos} == set(map(str, [first[0], *first[2:], *second[1:]]))
    for cause in ("a duplicate of", "in several classes", "it is damaged", "too few photos, 2 of the 3"):
        assert sum(cause in note for note in tidied.notes) == 1


def test_large_classes_are_capped(photos):
    assert len(tidy(read_photos(photos), least=3, most=4).photos) == 12


def test_folders_are_matched_to_known_taxa_however_they_are_typed(tmp_path):
    for folder in ("NOCTUA pronuba", "noctua_pronuba", "noctua_nova", "noctua_janthina_-_janthe", "sp. 12"):
        (tmp_path / folder).mkdir(exist_ok=True)
        (tmp_path / folder / "1.jpg").touch()
    taxa = {photo.taxon for photo in read_photos(tmp_path, model_taxa())}
    assert {(taxon.name, taxon.genus, taxon.family) for taxon in taxa} == {
        ("Noctua pronuba", "Noctua", "Noctuidae"),
        ("Noctua nova", "Noctua", "Noctuidae"),
        ("Noctua janthina/janthe", "Noctua", "Noctuidae"),
        ("sp. 12", None, None),
    }


def test_english_folder_names_are_looked_up_and_make_no_genus(tmp_path):
    for folder in ("large yellow underwing", "Luna Moth", "Common Looper"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "1.jpg").touch()
    assert {(photo.taxon.name, photo.taxon.genus) for photo in read_photos(tmp_path, model_taxa())} == {
        ("Noctua pronuba", "Noctua"),
        ("Luna Moth", None),
        ("Common Looper", None),
    }


def test_a_folder_without_letters_is_not_taken_for_a_taxon_without_an_english_name(tmp_path):
    (tmp_path / "_").mkdir()
    (tmp_path / "_" / "1.jpg").touch()
    known = [taxon.model_copy(update={"english_name": None}) for taxon in model_taxa()]
    assert [photo.taxon.label for photo in read_photos(tmp_path, known)] == ["_"]


def test_a_taxonomy_as_a_spreadsheet_saves_it(tmp_path):
    path = tmp_path / "taxa.csv"
    path.write_text(
        "Our moths;;\n\nFolder;Scientific name;FAMILY\nluna;Actias luna;saturniidae\n", "utf-8-sig"
    )
    (taxon,) = read_taxonomy(path)
    assert (taxon.label, taxon.name, taxon.genus, taxon.family) == (
        "luna",
        "Actias luna",
        "Actias",
        "Saturniidae",
    )


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("b.csv", "frame,x0,y0,x1,y1,kind\na.jpg,1,1,5,5,bird\n", 'line 2: kind "bird"'),
        ("b.csv", "frame,x0,y0,x1,y1,kind\na.jpg,5,5,1,1,moth\n", "no width"),
        ("b.csv", "frame,x0,y0,x1,y1,kind\nb.jpg,1,1,5,5,moth\n", "no picture"),
        ("b.json", '{"images": []}', "not a COCO file: categories"),
    ],
)
def test_bad_boxes_are_refused_with_the_cause(name, text, message, tmp_path):
    (tmp_path / "a.jpg").touch()
    (tmp_path / name).write_text(text)
    with pytest.raises(MothwatchError, match=message):
        read_boxed_frames(tmp_path / name)
