"""The playground, started by its command and used in Chromium."""

import json
import os
import select
import shutil
import signal
import socket
import subprocess
import sys
from importlib import metadata
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from click.testing import CliRunner
from view_support import MARKUP, byte_level

from support import require, require_module
from swe_tokenizer import SWEEncoder, compare
from swe_tokenizer.cli import group

HOST = "127.0.0.1"


def port_of(listener):
    return listener.getsockname()[1]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """It runs behind a proxy that never answers, in an environment that asks Gradio for analytics and for sharing."""
    require_module("gradio")
    folder = tmp_path_factory.mktemp("playground")
    for name in ("offered.json", "private.json"):
        byte_level().save(str(folder / name))
    with socket.create_server((HOST, 0)) as free:
        port = port_of(free)
    with socket.create_server((HOST, 0)) as proxy:
        environment = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
        environment |= dict.fromkeys(["http_proxy", "https_proxy"], f"http://{HOST}:{port_of(proxy)}")
        environment |= {"GRADIO_ANALYTICS_ENABLED": "True", "GRADIO_SHARE": "True"}
        command = [sys.executable, "-m", "swe_tokenizer", "playground", "--port", str(port), "--vocab", "offered.json"]
        with subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True) as process:
            try:
                first_line = process.stdout.readline()
                assert f"http://{HOST}:{port} " in first_line
                yield SimpleNamespace(url=f"http://{HOST}:{port}", port=port, folder=folder, proxy=proxy)
                if sys.platform != "win32":
                    process.send_signal(signal.SIGINT)
                    assert process.wait(60) == 0
            finally:
                process.kill()


@pytest.fixture(scope="module")
def playwright():
    api = require_module("playwright.sync_api")
    api.expect.set_options(timeout=60_000)
    return api


@pytest.fixture(scope="module")
def browser(playwright):
    require(shutil.which("chromium"), "needs the program chromium")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture(scope="module")
def visit(browser, server):
    """One visit serves all the tests. A request to anywhere else is noted and stopped."""
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    page.set_default_timeout(120_000)
    elsewhere = []
    page.route(lambda url: not url.startswith(server.url), lambda route: (elsewhere.append(route), route.abort()))
    page.goto(server.url)
    page.wait_for_selector(".swe-piece")
    return SimpleNamespace(page=page, box=page.get_by_label("文章 / Text"), elsewhere=elsewhere)


def pieces(page, name):
    return page.locator(".swe-comparison section", has=page.get_by_text(name, exact=True)).locator(".swe-piece")


def test_typing_shows_the_pieces(visit, playwright):
    visit.box.clear()
    playwright.expect(visit.page.locator(".swe-piece")).to_have_count(0)
    visit.box.press_sequentially("髙橋です 안")
    folding = pieces(visit.page, "swe-32k")
    playwright.expect(folding).to_have_text(["髙(→高)橋", "です", "␣", "안×3"])
    playwright.expect(pieces(visit.page, "swe-lossless-32k")).to_have_text(["髙", "橋", "です", "␣", "안×3"])
    playwright.expect(pieces(visit.page, "offered.json").last).to_have_text("안×3")
    assert folding.first.get_attribute("title") == f"id {SWEEncoder.bundled('swe-32k').encode('髙橋')[0]}"


def test_the_choice_and_the_slider(visit, playwright):
    page = visit.page
    visit.box.fill("ありがとう")
    page.get_by_label("sce", exact=True).check()
    playwright.expect(pieces(page, "sce")).to_have_text(list("ありがとう"))
    playwright.expect(pieces(page, "swe-lossless-32k")).to_have_text(["ありがとう"])
    page.get_by_role("slider").fill("1")
    playwright.expect(pieces(page, "swe-lossless-32k").nth(1)).to_be_visible()
    page.get_by_role("slider").fill("0")
    page.get_by_label("sce", exact=True).uncheck()
    playwright.expect(pieces(page, "sce")).to_have_count(0)


def test_an_example_on_a_phone(visit, playwright):
    page = visit.page
    page.set_viewport_size({"width": 360, "height": 740})
    page.get_by_text("旧字体 / Old forms").click()
    playwright.expect(page.locator(".swe-changes").first).to_contain_text("學→学 ×2")
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_markup_stays_text(visit, playwright):
    visit.box.fill(MARKUP)
    shown = pieces(visit.page, "swe-lossless-32k")
    playwright.expect(shown.first).to_have_text("<")
    assert "".join(shown.all_text_contents()) == MARKUP.replace(" ", "␣").replace("\n", "↵")
    assert visit.page.evaluate("window.ran") is None


def test_a_visitor_cannot_load_or_read_a_file(visit, server):
    def ask(name):
        address = f"{server.url}/gradio_api/call/show"
        event = visit.page.request.post(address, data={"data": ["あ", [name], 0]}).json()["event_id"]
        return visit.page.request.get(f"{address}/{event}").text()

    private = server.folder / "private.json"
    assert "swe-piece" in ask("offered.json")
    for name in ("private.json", str(private)):
        assert ask(name).startswith("event: error")
        assert visit.page.request.get(f"{server.url}/gradio_api/file={name}").status == 403


def test_nothing_leaves_the_computer_or_stays_in_the_browser(visit, server, playwright):
    visit.box.fill("secret")
    playwright.expect(pieces(visit.page, "offered.json").first).to_have_text("s")
    assert [route.request.url for route in visit.elsewhere] == []
    assert select.select([server.proxy], [], [], 0)[0] == []
    assert "secret" not in json.dumps(visit.page.context.storage_state(indexed_db=True))


@pytest.mark.parametrize(("scheme", "colour"), [("light", "rgb(0, 0, 0)"), ("dark", "rgb(255, 255, 255)")])
def test_the_saved_page_follows_the_theme_and_keeps_its_order(browser, scheme, colour):
    page = browser.new_page(color_scheme=scheme)
    page.set_content(compare("a\u202ebc אב גד\n" + MARKUP, "swe-lossless-16k").to_html())
    shown = page.locator(".swe-piece")
    assert shown.first.evaluate("piece => getComputedStyle(piece).color") == colour
    places = shown.evaluate_all("all => all.map(piece => [piece.offsetTop + piece.offsetHeight, piece.offsetLeft])")
    first_line = [left for _, left in places[: shown.all_text_contents().index("↵")]]
    assert len(first_line) > 5 and first_line == sorted(first_line)
    assert page.evaluate("window.ran") is None
    page.close()


def refusal(*arguments):
    result = CliRunner().invoke(group, ["playground", *arguments])
    assert result.exit_code == 1
    (line,) = result.stderr.splitlines()
    return line


@pytest.mark.parametrize("version", [metadata.PackageNotFoundError("gradio"), "5.49.1", "6.9.0"])
def test_without_a_gradio_that_will_do(monkeypatch, version):
    monkeypatch.setattr(metadata, "version", Mock(side_effect=[version]))
    assert "pip install" in refusal()


def test_a_port_that_is_taken(server):
    assert f"port {server.port} is taken" in refusal("--port", str(server.port))
