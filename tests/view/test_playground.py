"""The playground, started by its command and used in Chromium."""

import json
import os
import re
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
LAPTOP = {"viewport": {"width": 1280, "height": 720}}
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}
LOSSLESS = "swe-lossless-32k"
PARAGRAPH = "獰悪な顔の猫が、雨上がりの商店街をゆっくりと歩いていました。" * 5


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
        log = folder / "stderr.txt"
        options = {"cwd": folder, "env": environment, "stdout": subprocess.PIPE, "text": True}
        if sys.platform != "win32":  # a background job passes on that it ignores Ctrl-C
            options["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
        with log.open("w") as stderr, subprocess.Popen(command, stderr=stderr, **options) as process:
            try:
                first_line = process.stdout.readline()
                assert f"http://{HOST}:{port} " in first_line
                yield SimpleNamespace(url=f"http://{HOST}:{port}", port=port, folder=folder, proxy=proxy, log=log)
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


def open_playground(browser, server, **device):
    """A request to anywhere else is noted and stopped."""
    page = browser.new_page(permissions=["clipboard-read", "clipboard-write"], **device)
    page.set_default_timeout(120_000)
    elsewhere = []
    page.route(lambda url: not url.startswith(server.url), lambda route: (elsewhere.append(route), route.abort()))
    page.goto(server.url)
    page.wait_for_selector(".swe-piece")
    return SimpleNamespace(page=page, box=page.get_by_label("文章 / Text"), elsewhere=elsewhere)


@pytest.fixture(scope="module")
def visit(browser, server):
    """One visit from a laptop serves many tests, so each leaves the controls as it found them."""
    return open_playground(browser, server, **LAPTOP)


@pytest.fixture(scope="module")
def phone(browser, server):
    return open_playground(browser, server, **PHONE)


def section(page, name):
    return page.locator(".swe-comparison section", has=page.get_by_text(name, exact=True))


def pieces(page, name):
    return section(page, name).locator(".swe-piece")


def summary_row(page, name):
    return page.get_by_role("row").filter(has=page.get_by_role("rowheader", name=name, exact=True))


def shown_id(piece):
    """The label that is drawn under a piece, or "none"."""
    return piece.evaluate("piece => getComputedStyle(piece, '::after').content").strip('"')


def clipboard(page):
    return page.evaluate("navigator.clipboard.readText()")


def decode(ids, vocab=LOSSLESS):
    result = CliRunner().invoke(group, ["decode", "--vocab", vocab], input=ids)
    assert result.exit_code == 0, result.output
    return result.stdout.removesuffix("\n")


def is_no_wider_than_a_phone(page):
    return page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]


def test_typing_shows_the_pieces(visit, playwright):
    visit.box.clear()
    playwright.expect(visit.page.locator(".swe-piece")).to_have_count(0)
    visit.box.press_sequentially("髙橋です 안")
    folding = pieces(visit.page, "swe-32k")
    playwright.expect(folding).to_have_text(["髙(→高)橋", "です", "␣", "안×3"])
    playwright.expect(pieces(visit.page, LOSSLESS)).to_have_text(["髙", "橋", "です", "␣", "안×3"])
    playwright.expect(pieces(visit.page, "offered.json").last).to_have_text("안×3")
    assert folding.first.get_attribute("title") == f"id {SWEEncoder.bundled('swe-32k').encode('髙橋')[0]}"


def test_the_choice_and_the_slider(visit, playwright):
    page = visit.page
    visit.box.fill("ありがとう")
    page.get_by_label("sce", exact=True).check()
    playwright.expect(pieces(page, "sce")).to_have_text(list("ありがとう"))
    playwright.expect(pieces(page, LOSSLESS)).to_have_text(["ありがとう"])
    page.get_by_role("slider").fill("1")
    playwright.expect(pieces(page, LOSSLESS).nth(1)).to_be_visible()
    page.get_by_role("slider").fill("0")
    page.get_by_label("sce", exact=True).uncheck()
    playwright.expect(pieces(page, "sce")).to_have_count(0)


def test_a_tap_shows_the_ids_of_a_piece(phone, playwright):
    phone.box.fill("獰悪")
    shown = pieces(phone.page, LOSSLESS)
    playwright.expect(shown).to_have_text(["獰×3", "悪"])
    assert shown_id(shown.first) == "none"
    for piece, text in zip(shown.all(), "獰悪", strict=True):
        piece.tap()
        assert decode(shown_id(piece).removeprefix("id ")) == text
    assert shown_id(shown.first) == "none"


def test_the_keyboard_reaches_the_ids(visit, playwright):
    page = visit.page
    visit.box.fill("猫です")
    shown = pieces(page, "swe-32k")
    playwright.expect(shown).to_have_text(["猫", "です"])
    page.get_by_role("slider").focus()
    for piece, text in zip(shown.all(), ["猫", "です"], strict=True):
        page.keyboard.press("Tab")
        assert decode(shown_id(piece).removeprefix("id "), "swe-32k") == text
    button = summary_row(page, "swe-32k").get_by_role("button")
    button.press("Enter")
    playwright.expect(button).to_have_attribute("data-copied", "")
    assert decode(clipboard(page), "swe-32k") == "猫です"


@pytest.mark.parametrize("text", ["獰悪", "ありがとう" * 1001 + "\n獰悪"], ids=["short", "longer than is shown"])
def test_one_tap_copies_all_the_ids(phone, playwright, text):
    page = phone.page
    phone.box.fill(text)
    row = summary_row(page, LOSSLESS)
    playwright.expect(row.get_by_role("cell").first).to_have_text(f"{compare(text, LOSSLESS)[0].count:,}")
    page.evaluate("navigator.clipboard.writeText('')")
    row.get_by_role("button").tap()
    playwright.expect(row.get_by_role("button")).to_have_attribute("data-copied", "")
    assert decode(clipboard(page)) == text
    assert decode(section(page, LOSSLESS).locator(".swe-ids").text_content()) == text


def test_a_list_of_ids_stays_open_while_one_types(visit, playwright):
    page = visit.page
    ids = section(page, LOSSLESS).locator(".swe-ids")
    section(page, LOSSLESS).locator("summary").click()
    visit.box.clear()
    playwright.expect(ids).to_have_count(0)
    visit.box.press_sequentially("獰悪")
    playwright.expect(pieces(page, LOSSLESS)).to_have_text(["獰×3", "悪"])
    playwright.expect(ids).to_be_visible()
    assert decode(ids.inner_text()) == "獰悪"
    playwright.expect(section(page, "swe-32k").locator(".swe-ids")).to_be_hidden()
    section(page, LOSSLESS).locator("summary").click()
    visit.box.fill("猫")
    playwright.expect(pieces(page, LOSSLESS)).to_have_text(["猫"])
    playwright.expect(ids).to_be_hidden()


@pytest.mark.parametrize("device", ["visit", "phone"])
def test_the_summary_is_on_the_first_screen_and_the_slider_by_the_cuts(request, playwright, device):
    visit = request.getfixturevalue(device)
    page = visit.page
    visit.box.fill(PARAGRAPH)
    count = compare(PARAGRAPH, LOSSLESS)[0].count
    cells = [str(count), f"{len(PARAGRAPH) / count:.2f}", "最短 shortest", "コピー Copy"]
    playwright.expect(summary_row(page, LOSSLESS).get_by_role("cell")).to_have_text(cells)
    page.evaluate("scrollTo(0, 0)")
    playwright.expect(page.get_by_role("table")).to_be_in_viewport(ratio=0.99)
    distance = page.locator(".swe-piece").first.bounding_box()["y"] - page.get_by_role("slider").bounding_box()["y"]
    assert 0 < distance < 150


def test_an_example_on_a_phone(phone, playwright):
    page = phone.page
    page.get_by_text("旧字体 / Old forms").tap()
    playwright.expect(page.locator(".swe-changes").first).to_contain_text("學→学 (2回 / times)")
    assert is_no_wider_than_a_phone(page)


def test_ticking_a_tokenizer_leaves_the_dropout_of_the_others(visit, playwright):
    page = visit.page
    visit.box.fill(PARAGRAPH)
    shown = pieces(page, LOSSLESS)
    whole = len(compare(PARAGRAPH, LOSSLESS)[0].pieces)
    playwright.expect(shown).to_have_count(whole)
    page.get_by_role("slider").fill("0.5")
    playwright.expect(shown.nth(whole)).to_be_visible()
    before = shown.all_text_contents()
    page.get_by_label("swe-8k", exact=True).check()
    playwright.expect(section(page, "swe-8k")).to_be_visible()
    assert shown.all_text_contents() == before
    page.get_by_label("swe-8k", exact=True).uncheck()
    page.get_by_role("slider").fill("0")


def test_a_rate_that_is_empty_or_too_high(visit, server, playwright):
    page, rate = visit.page, visit.page.get_by_role("spinbutton")
    visit.box.fill("ありがとう")
    rate.fill("1")
    playwright.expect(pieces(page, LOSSLESS).first).to_have_text(re.compile("^(あ|あり|ありが|ありがと)$"))
    rate.clear()
    playwright.expect(pieces(page, LOSSLESS)).to_have_text(["ありがとう"])
    rate.fill("5")
    playwright.expect(page.get_by_text("dropout must be from 0 to 1")).to_be_visible()
    rate.fill("0")
    assert "Traceback" not in server.log.read_text("utf-8")


def test_with_nothing_ticked_the_page_says_so(visit, playwright):
    boxes = [visit.page.get_by_label(name, exact=True) for name in ("swe-32k", LOSSLESS, "offered.json")]
    for box in boxes:
        box.uncheck()
    playwright.expect(visit.page.get_by_text("Tick at least one tokenizer")).to_be_visible()
    playwright.expect(visit.page.locator(".swe-piece")).to_have_count(0)
    for box in boxes:
        box.check()


def test_markup_stays_text(visit, playwright):
    visit.box.fill(MARKUP)
    shown = pieces(visit.page, LOSSLESS)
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
        assert "Tick at least one tokenizer" in ask(name)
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


def test_the_saved_page_gives_its_ids_on_a_phone(browser):
    text = "獰" * 12 + "悪"
    page = browser.new_page(**PHONE)
    page.set_content(compare(text, ["swe-32k", LOSSLESS]).to_html())
    for piece, character in zip(pieces(page, LOSSLESS).all(), text, strict=True):
        piece.tap()
        assert decode(shown_id(piece).removeprefix("id ")) == character
        assert is_no_wider_than_a_phone(page)
    section(page, LOSSLESS).locator("summary").tap()
    section(page, LOSSLESS).locator(".swe-ids").click()
    assert decode(page.evaluate("getSelection().toString()")) == text
    assert page.get_by_text("A box is one token").is_visible()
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
