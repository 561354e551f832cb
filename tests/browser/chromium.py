"""The Chromium on PATH, kept off the network."""

import shutil

import pytest
import pytest_asyncio

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
DISABLED_FEATURES = [
    # Each new window would spend a second of CPU on the menus of an address bar that it never shows.
    *("WebUIOmniboxPopup", "WebUIOmniboxAimPopup"),
    # These reach for the network. Playwright disables them too, but this list replaces its own.
    *("AimEnabled", "HttpsUpgrades", "MediaRouter", "NetworkTimeServiceQuerying", "OptimizationHints"),
    *("LensOverlay", "PreconnectToSearch"),
]
FLAGS = [
    *("--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"),
    f"--disable-features={','.join(DISABLED_FEATURES)}",
]

# Tests share one Chromium, so they and their async fixtures run in the event loop that it lives in.
in_browser_loop = pytest.mark.asyncio(loop_scope="session")
async_fixture = pytest_asyncio.fixture(loop_scope="session")


async def launch(playwright):
    # Playwright lifts the limit on how often a page may change its history. Users' browsers have it.
    limits_kept = ["--disable-ipc-flooding-protection"]
    return await playwright.chromium.launch(
        executable_path=CHROMIUM, args=FLAGS, ignore_default_args=limits_kept
    )


def http_url(gateway):
    return gateway.url.replace("ws", "http", 1)
