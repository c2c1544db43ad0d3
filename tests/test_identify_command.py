import json

from tests.commands import invoke
from tests.requirements import reference_data


def test_a_photo_from_outside_the_models_region_gets_no_european_name():
    photo = reference_data("eu-moths/images/arctia_caja/02.jpg")

    def name_at(*place):
        (picture,) = json.loads(invoke("identify", photo, "--json", "--at", *place).stdout)
        return picture["findings"][0]["taxon"]

    assert (name_at(52, 5), name_at(9, -80)) == ("Arctia caja", "Lepidoptera")
    assert invoke("identify", photo, "--at", 139, 35).exit_code == 2
