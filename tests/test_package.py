import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from benchmarks.rig import tables, write_network
from tests.requirements import ROOT

FOLDERS = {
    "api": "",
    "dashboard": "dashboard/",
    "orchestration": "orchestration/",
    "pipeline": "pipeline/",
    "storage": "storage/",
}


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    source = tmp_path_factory.mktemp("source")
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for file in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / file, source)
    (source / "build/lib/mothwatch").mkdir(parents=True)
    (source / "build/lib/mothwatch/left_by_an_earlier_build.py").touch()
    pip("wheel", "--no-deps", "--no-build-isolation", "--wheel-dir", source, source)
    (built,) = source.glob("*.whl")
    return built


def pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", *arguments], check=True, capture_output=True)


def test_the_wheel_holds_every_file_under_one_name(wheel):
    expected = {
        f"mothwatch/{prefix}{path.relative_to(wheel.parent / folder).as_posix()}"
        for folder, prefix in FOLDERS.items()
        for path in (wheel.parent / folder).rglob("*")
        if path.is_file()
    }
    assert {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name} == expected


def test_the_installed_wheel_counts_moths_outside_the_checkout(wheel, tmp_path):
    site = tmp_path / "site"
    pip("install", "--no-deps", "--no-compile", "--target", site, wheel)
    environment = os.environ | {"PYTHONPATH": str(site), "MOTHWATCH_HOME": "home"}

    def python(*arguments):
        command = [sys.executable, *arguments]
        return subprocess.run(
            command, cwd=tmp_path, env=environment, check=True, capture_output=True, text=True
        ).stdout

    assert str(site) in python("-c", "from mothwatch.storage.models import SHIPPED; print(SHIPPED)")
    assert python(site / "bin" / "mothwatch", "--version").split() == ["Mothwatch", wheel.name.split("-")[1]]
    write_network(tmp_path / "source", stations=1, nights=1, frames=3, in_view=4)
    python(site / "bin" / "mothwatch", "run", "source")
    assert tables(tmp_path / "home")["abundance"]


def test_help_loads_no_heavy_library():
    code = "import sys, mothwatch.orchestration.cli; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], check=True, capture_output=True, text=True
    ).stdout.split()
    assert not {"torch", "openvino", "dagster", "pandas", "numpy", "streamlit"} & set(loaded)
