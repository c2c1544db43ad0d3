"""Outside programs and data that some tests need: absent, they skip, or fail where CI=true."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


def missing(reason):
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


def program(name):
    search_path = os.pathsep.join([str(ROOT / ".tools" / "bin"), os.environ["PATH"]])
    return shutil.which(name, path=search_path) or missing(f"{name} is not installed")


def reference_data(relative=""):
    path = ROOT.parent / "shared" / "data" / relative
    return path if path.exists() else missing(f"the reference data ../shared/data/{relative} is absent")
