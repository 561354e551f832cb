"""The package as npm installs it."""

import shutil
import tarfile
from pathlib import Path

import pytest
from playwright.async_api import expect

from tests.browser.chromium import http_url, in_browser_loop
from tests.browser.integrations.programs import NPM_FLAGS, output_of
from tests.browser.site import DOCUMENTED_ADDRESS
from tests.browser.views import STORED_NOTE, Thumbs
from tests.support.documents import code_blocks
from tests.support.processes import ROOT

REACT = {
    18: ["react@18.3.1", "react-dom@18.3.1", "@types/react@18.3", "@types/react-dom@18.3"],
    19: ["react@19.3.1", "react-dom@19.3.1", "@types/react@19.3", "@types/react-dom@19.3"],
}
TSC = ROOT / ".ci/js/node_modules/typescript/bin/tsc"


@pytest.fixture(params=REACT)
def app(request, tarball, tmp_path):
    """A strict TypeScript app, built together with the manual's examples."""
    app = shutil.copytree(Path(__file__).with_name("app"), tmp_path / "app")
    for number, code in enumerate(code_blocks("docs/javascript.md", "tsx")):
        (app / f"src/manual-{number}.tsx").write_text(code, "utf-8")
    output_of("npm", "install", *NPM_FLAGS, tarball, *REACT[request.param], cwd=app)
    output_of("npm", "run", "build", cwd=app)
    return app


@in_browser_loop
async def test_an_app_renders_on_the_server_and_then_rates_in_the_browser(
    app, site, gateway, open_tab, stored
):
    markup = output_of("node", "dist/render.js", cwd=app)
    assert '<message-feedback session-id="demo-bread" message-id="a2" class="thumbs">' in markup

    bundle = (app / "dist/bundle.js").read_text("utf-8")
    site.files["/bundle.js"] = bundle.replace(DOCUMENTED_ADDRESS, http_url(gateway))
    page = await open_tab(
        site.add_page(f'<div id="root">{markup}</div><script type="module" src="/bundle.js"></script>')
    )
    thumbs = Thumbs(page)
    await expect(Thumbs(page, 1).reason).to_have_text(STORED_NOTE)
    await page.get_by_role("button", name="Like").click()
    await thumbs.shows("positive")
    await thumbs.down.click()
    await expect(page.locator("#event")).to_have_text("Saved negative")
    await expect(page.locator("#hook")).to_have_text("Shows negative")
    assert await stored.history() == ["positive", "negative"]

    await page.get_by_role("button", name="Lock").click()
    await expect(thumbs.up).to_be_disabled()
    await page.get_by_role("button", name="Lock").click()
    await expect(thumbs.up).to_be_enabled()


def test_a_clone_can_be_installed_into_an_app_with_no_react(tmp_path):
    (tmp_path / "package.json").write_text('{"type": "module"}')
    (tmp_path / "main.ts").write_text("""
        import { connect } from "feedback-gateway";
        import { createClient } from "feedback-gateway/server";
        const url = "http://127.0.0.1:8765";
        console.log(connect({ url }).state, typeof createClient({ url }).call);
    """)
    output_of("npm", "install", *NPM_FLAGS, ROOT / "server/browser", cwd=tmp_path)
    output_of("node", TSC, "--strict", "--module", "nodenext", "main.ts", cwd=tmp_path)
    assert output_of("node", "main.js", cwd=tmp_path) == "closed function"
    assert not (ROOT / "server/browser/node_modules").exists()  # The gateway would serve it.


def test_the_tarball_leaves_out_the_dashboard(tarball):
    with tarfile.open(tarball) as archive:
        assert [name for name in archive.getnames() if "dashboard" in name or name.endswith(".html")] == []
