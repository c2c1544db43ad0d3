"""What a file's path says: whether it is a frame, and how it relates to its neighbours."""

import re

from mothwatch.pipeline.captures.pictures import PICTURE_SUFFIXES

BY_PRODUCT_FOLDER = re.compile(
    r"[.@$].*|__MACOSX|System Volume Information|#recycle|lost\+found"
    r"|(.*[_ -])?(patches|crops?|cropped|overlays?|thumbs|thumbnails|annotated)",
    re.IGNORECASE,
)
BY_PRODUCT_NAME = re.compile(
    r"[_ .-](crop|cropped|overlay|patch|thumb|thumbnail|annotated)([_ -]?\d{1,5}(?!\d))*\.\w+$"
    r"|\d[_ .-](crop|overlay)[_ .-]",
    re.IGNORECASE,
)
DATE_FOLDER = re.compile(r"(19|20)\d\d([-_. ]?(0[1-9]|1[0-2])([-_. ]?[0-3]\d([-_T ][\d_-]+)?)?)?")
CARD_FOLDER = re.compile(r"DCIM|(sd[ _-]?)?card[ _-]?\d*", re.IGNORECASE)
EXPOSURE = re.compile(r"[_-]HDR(\d+)(?=\.\w+$)", re.IGNORECASE)


def base_name(key: str) -> str:
    return key.rpartition("/")[2]


def is_frame_name(name: str) -> bool:
    return name.lower().endswith(PICTURE_SUFFIXES) and name[0] != "." and not BY_PRODUCT_NAME.search(name)


def may_hold_frames(folder: str) -> bool:
    """For a folder below a station. Other tools and operating systems leave pictures in the rest."""
    return not BY_PRODUCT_FOLDER.fullmatch(folder)


def may_be_station(folder: str) -> bool:
    """More lenient than `may_hold_frames`, since a place may well be called "Cover crop"."""
    return may_hold_frames(folder) or bool(re.fullmatch(r"@(?!eaDir).*|\w.*[_ -](crops?|patches)", folder))


def is_of_one_camera(folder: str) -> bool:
    """Whether the name is one that a station's own folders have, and no station."""
    return bool(DATE_FOLDER.fullmatch(folder) or CARD_FOLDER.fullmatch(folder))


def exposure_of(key: str) -> tuple[str, int] | None:
    """For one exposure of a bracketed capture: the name that they share, and this one's number."""
    match = EXPOSURE.search(key)
    return (base_name(key[: match.start()]), int(match[1])) if match else None


def counter_order(key: str) -> list[str | int]:
    """Sorts file names as people count: 9 before 10."""
    return [int(run) if at % 2 else run for at, run in enumerate(re.split(r"(\d+)", base_name(key)))]
