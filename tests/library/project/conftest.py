import shutil

import pytest

from tests.support.projects import Teammate, host


@pytest.fixture(scope="session")
def first_checkout():
    return {}


@pytest.fixture
def ann(tmp_path, upstream, first_checkout, tmp_path_factory):
    """A teammate whose project has committed the bundle `office`. Only the first test runs the command."""
    host(upstream)
    ann = Teammate(tmp_path / "ann")
    if "root" in first_checkout:
        shutil.rmtree(ann.root)
        shutil.copytree(first_checkout["root"], ann.root, symlinks=True)
    else:
        ann("project", "add", "acme/office")
        ann.commit()
        first_checkout["root"] = shutil.copytree(
            ann.root, tmp_path_factory.mktemp("first") / "shop", symlinks=True
        )
    return ann
