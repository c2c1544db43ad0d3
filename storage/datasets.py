"""Reads labelled photos: one folder per class, or an index.csv that names each file's class and fold."""

import os
import re
import unicodedata
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import get_args

from mothwatch.pipeline.captures.pictures import PICTURE_SUFFIXES, Pixels, UnreadablePicture, decode, fitted
from mothwatch.pipeline.errors import MothwatchError
from mothwatch.pipeline.training.photos import Photo
from mothwatch.pipeline.vision.findings import Rank
from mothwatch.pipeline.vision.manifest import digest_of
from mothwatch.pipeline.vision.taxonomy import Taxon, name_key
from mothwatch.storage.spreadsheets import read_sheet

MOST_PHOTOS = 100_000
INDEX = "index.csv"
TAXONOMY = "taxonomy.csv"
TAXONOMY_ALIASES = {
    "folder": "class",
    "label": "class",
    "scientific name": "name",
    "taxon": "name",
    "species": "name",
    "common name": "english_name",
    "english": "english_name",
}
# "Common Wave" and "Common Footman" are not two species of a genus Common.
ENGLISH_ENDING = re.compile(
    r"(moth|wing|worm|beauty|carpet|dagger|dart|emerald|footman|looper|prominent|pug|rustic|thorn"
    r"|tiger|wainscot|wave)$",
    re.IGNORECASE,
)


def read_photos(
    folder: Path, known: Sequence[Taxon] = (), taxonomy: Path | None = None, folds: Collection[int] = ()
) -> list[Photo]:
    """Sorted by class. A class is looked up in the taxonomy file, then in `known`, by label or by name."""
    files = _indexed(folder, folds) if folds or (folder / INDEX).exists() else _by_folder(folder)
    if not files:
        raise MothwatchError(f"{folder}: found no JPEG or PNG photos in folders named after their classes")
    if len(files) > MOST_PHOTOS:
        raise MothwatchError(f"{folder}: it holds {len(files):,} photos, over the limit of {MOST_PHOTOS:,}")
    if taxonomy is None and (folder / TAXONOMY).exists():
        taxonomy = folder / TAXONOMY
    listed = [*known, *(read_taxonomy(taxonomy) if taxonomy else ())]
    by_name = {name_key(taxon.name): taxon for taxon in listed}
    by_key = {name_key(one.english_name): by_name[name_key(one.name)] for one in listed if one.english_name}
    by_key |= by_name | {name_key(taxon.label): by_name[name_key(taxon.name)] for taxon in listed}
    families = {taxon.genus: taxon.family for taxon in listed if taxon.genus}
    photos = []
    for label, path in files:
        if name_key(label) not in by_key:
            taxon = _taxon_named(label)
            by_key[name_key(label)] = taxon.model_copy(update={"family": families.get(taxon.genus or "")})
        photos.append(Photo(str(path), by_key[name_key(label)], path.read_bytes))
    return sorted(photos, key=lambda photo: (photo.taxon.name, photo.name))


def read_taxonomy(path: Path) -> list[Taxon]:
    columns = ("class", "name", "rank", "genus", "family", "english_name", "gbif_key")
    sheet = read_sheet(path, (), columns, TAXONOMY_ALIASES)
    taxa = []
    rows = zip(
        *(sheet.values(column, str) for column in columns[:-1]), sheet.whole_numbers("gbif_key"), strict=True
    )
    for row, (label, name, rank, genus, family, english_name, gbif_key) in enumerate(rows):
        if not (label := label or name):
            raise sheet.error(row, "it has neither a class nor a name")
        if rank and rank.lower() not in get_args(Rank):
            raise sheet.error(row, f'rank "{rank}" is none of {", ".join(get_args(Rank))}')
        given = {
            "label": label,
            "rank": rank and rank.lower(),
            "genus": genus and genus.capitalize(),
            "family": family and family.capitalize(),
            "english_name": english_name,
            "gbif_key": gbif_key,
        }
        taxa.append(
            _taxon_named(name or label).model_copy(update={key: own for key, own in given.items() if own})
        )
    return taxa


def read_pictures(folder: Path | None, longer_side: int) -> list[Pixels]:
    """Every picture below a folder, whatever its class."""
    if folder is None:
        return []
    if not (paths := _pictures_below(folder)):
        raise MothwatchError(f"{folder}: found no JPEG or PNG pictures")
    pictures = []
    for path in paths:
        try:
            pictures.append(fitted(decode(path.read_bytes(), longer_side).pixels, longer_side))
        except UnreadablePicture as cause:
            raise MothwatchError(f"{path}: {cause}") from cause
    return pictures


def picture_digests(folder: Path | None) -> list[str]:
    return [digest_of(path.read_bytes()) for path in _pictures_below(folder)] if folder else []


def _taxon_named(label: str) -> Taxon:
    """`noctua_pronuba` is taken for a binomial; any other label is a name as it stands."""
    name = " ".join(unicodedata.normalize("NFC", label).replace("_", " ").split())
    binomial = re.fullmatch(r"([a-z]{3,}) [a-z-]{3,}((/[a-z-]+)*)", name, re.IGNORECASE)
    if binomial and not ENGLISH_ENDING.search(name):
        rank: Rank = "complex" if binomial[2] else "species"
        return Taxon(label=label, name=name.capitalize(), rank=rank, genus=binomial[1].capitalize())
    return Taxon(label=label, name=name)


def _by_folder(folder: Path) -> list[tuple[str, Path]]:
    nested = ((path.relative_to(folder).parts, path) for path in _pictures_below(folder))
    return [(parts[0], path) for parts, path in nested if len(parts) > 1]


def _indexed(folder: Path, folds: Collection[int]) -> list[tuple[str, Path]]:
    sheet = read_sheet(folder / INDEX, ("file", "class", *(["fold"] if folds else [])))
    files = []
    rows = zip(sheet.texts("file"), sheet.texts("class"), sheet.whole_numbers("fold"), strict=True)
    for row, (file, label, fold) in enumerate(rows):
        if not label or not (folder / file).is_file():
            raise sheet.error(row, f'there is no file "{file}"' if label else "the class is empty")
        if not folds or fold in folds:
            files.append((label, folder / file))
    return files


def _pictures_below(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise MothwatchError(f"{folder} is not a folder")
    paths = []
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith((".", "__"))]
        visible = (name for name in names if not name.startswith("."))
        paths += [Path(parent, name) for name in visible if name.lower().endswith(PICTURE_SUFFIXES)]
    return sorted(paths)
