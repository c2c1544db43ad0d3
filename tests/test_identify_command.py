import json

from PIL import ExifTags, Image

from tests.commands import invoke
from tests.requirements import reference_data


def test_a_photo_from_outside_the_models_region_gets_no_european_name(tmp_path):
    photo, exif, gps = tmp_path / "panama.jpg", Image.Exif(), ExifTags.GPS
    exif[ExifTags.IFD.GPSInfo] = {
        gps.GPSLatitudeRef: "N",
        gps.GPSLatitude: (9.0, 0.0, 0.0),
        gps.GPSLongitudeRef: "W",
        gps.GPSLongitude: (80.0, 0.0, 0.0),
    }
    Image.open(reference_data("eu-moths/images/arctia_caja/02.jpg")).save(photo, quality=95, exif=exif)

    def name(*options):
        (picture,) = json.loads(invoke("identify", photo, "--json", *options).stdout)
        return picture["findings"][0]["taxon"]

    assert (name(), name("--at", 52, -2)) == ("Lepidoptera", "Arctia caja")
    assert invoke("identify", photo, "--at", 139, 35).exit_code == 2
