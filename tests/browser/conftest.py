"""Tests in real Chromium. They run only when named: `pytest tests/browser`.

They need `chromium` on PATH and the Python package playwright, but none of its own browsers.
"""

import shutil
from pathlib import Path

import pytest


def pytest_ignore_collect(config):
    named = [(config.invocation_params.dir / argument).resolve() for argument in config.args]
    return None if any(path.is_relative_to(Path(__file__).resolve().parent) for path in named) else True


@pytest.fixture(scope="session")
def chromium():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=20_000)
    program = shutil.which("chromium")
    assert program, "Install Chromium, as with `apt-get install chromium`."
    with sync_playwright() as playwright:
        only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=program, args=[only_loopback])


@pytest.fixture
def url(stocked):
    from tests.support.web import serving

    with serving() as address:
        yield address


@pytest.fixture
def page(chromium, url):
    """A tab that must end with no script error, no blocked content and no request to anywhere else."""
    with chromium.new_context() as context:
        tab, faults = context.new_page(), []
        tab.set_default_timeout(20_000)
        tab.on("pageerror", faults.append)
        tab.on("console", lambda message: faults.append(message.text))
        tab.on(
            "request", lambda request: request.url.startswith(url.split("?")[0]) or faults.append(request.url)
        )
        yield tab
    assert faults == []


@pytest.fixture
def visit(page, url):
    return lambda view: page.goto(url.replace("/?", f"{view}?"))
