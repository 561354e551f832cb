import pytest

from tests.browser.integrations.programs import output_of
from tests.support.processes import ROOT


@pytest.fixture(scope="session")
def tarball(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packed")
    return folder / output_of("npm", "pack", "--silent", ROOT / "server/browser", cwd=folder)
