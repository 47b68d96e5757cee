"""A comparison in a terminal, in a notebook and as a page. test_playground.py shows them to a real browser."""

import html
import re
import unicodedata

import pytest
from click.testing import CliRunner
from view_support import CONTROLS, MARKUP, byte_level, word_piece

from support import make_encoder, tiny_rows
from swe_tokenizer import compare
from swe_tokenizer.cli import group
from swe_tokenizer.view.visible import MAX_CHARACTERS, visible

FOLDING, LOSSLESS = make_encoder(tiny_rows("bundled")), make_encoder(tiny_rows("lossless"))


def spans(page):
    """What each piece shows when it is selected, and what it reads."""
    found = re.findall('<bdi class="swe-piece"[^>]* title="([^"]*)">(.*?)</bdi>', page)
    return [(title, html.unescape(re.sub("<[^>]*>", "", inside))) for title, inside in found]


def test_a_page_shows_ids_bytes_spaces_and_losses():
    text = "慶應 안\n"
    name, space, *bytes_, line_end = FOLDING.encode(text)
    assert spans(compare(text, [FOLDING]).to_html()) == [
        (f"id {name}", "慶應(→応)"),
        (f"id {space}", "␣"),
        ("id {} {} {}".format(*bytes_), "안×3"),
        (f"id {line_end}", "↵"),
    ]


def table(page):
    rows = re.findall("<tr.*?</tr>", page, re.DOTALL)
    return [re.findall("<t[hd][^>]*>(.*?)</t[hd]>", row) for row in rows]


def test_a_notebook_gets_what_the_page_holds():
    result = compare("慶應", [FOLDING, LOSSLESS])
    fragment, page = result._repr_html_(), result.to_html()
    assert (spans(fragment), table(fragment)) == (spans(page), table(page))
    assert "<html" not in fragment


def test_the_summary_comes_first_and_names_the_shortest():
    page = compare("慶應です", {"lossless": LOSSLESS, "folding": FOLDING, "again": FOLDING}).to_html()
    assert table(page) == [
        ["", "Tokens", "Characters per token", "Over the shortest"],
        ["lossless", "7", "0.57", "+5 (+250%)"],
        ["folding", "2", "2.00", "shortest"],
        ["again", "2", "2.00", "shortest"],
    ]
    assert page.index("<table") < page.index("<bdi")


def test_the_summary_when_a_tokenizer_drops_all_the_text():
    page = compare(" ", {"drops": word_piece(), "keeps": LOSSLESS}).to_html()
    assert table(page)[1:] == [["drops", "0", "0.00", "shortest"], ["keeps", "1", "1.00", "+1"]]


def test_the_legend_has_every_sign_that_a_page_shows():
    page = compare("안 \u3000\t\n\u200dか\u3099 the ", [LOSSLESS, word_piece()]).to_html()
    cuts, legend = page.split("<summary>Legend</summary>")
    signs = set(re.findall('<span class="swe-sign">(.*?)</span>', cuts))
    assert len(signs) == 6 and "∅" in cuts
    for mark in [*signs, "∅", "×3", "<u>", "A box is one token", "colours"]:
        assert mark in legend


def test_the_ids_in_a_terminal_can_be_decoded():
    ids = repr(compare("獰悪です", "swe-lossless-32k")).splitlines()[2]
    assert CliRunner().invoke(group, ["decode", "--vocab", "swe-lossless-32k", *ids.split()]).stdout == "獰悪です\n"


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        (" \u3000\t\r\n\xa0", "␣⬚⇥⟨CR⟩↵⟨U+00A0⟩"),
        ("\x1b\u202e\ufeff\ufffd", "⟨U+001B⟩⟨U+202E⟩⟨U+FEFF⟩⟨U+FFFD⟩"),
        ("👩\u200d👧❤\ufe0f葛\U000e0100", "👩\u200d👧❤\ufe0f葛\U000e0100"),
        ("\u200d\ufe0f", "⟨U+200D⟩⟨U+FE0F⟩"),
        ("\u3099か\u3099", "◌\u3099か◌\u3099"),
        ("कि", "कि"),
    ],
)
def test_signs(text, shown):
    assert visible(text) == shown


def test_text_and_names_stay_text():
    text = MARKUP + CONTROLS
    result = compare(text, {text: LOSSLESS, "lossy": word_piece()})
    page = result.to_html()
    for display in (page, repr(result)):
        assert {char for char in display if unicodedata.category(char) in ("Cc", "Cf", "Zl")} == {"\n"}
    tags = set(re.findall(r"<(\w+)", page))
    assert "bdi" in tags and tags.isdisjoint({"script", "img"})
    assert not re.search(r"https?:|url\(|@import", page)
    shown = "".join(re.sub(r"×\d+$", "", reading) for _, reading in spans(page)[: len(result[0].pieces)])
    assert shown == visible(text)


def test_parts_of_characters_never_show():
    result = compare("すもももも안慶應", [byte_level(), FOLDING])
    assert not re.search("\ufffd|FFFD", repr(result) + result.to_html())


def test_empty_text():
    result = compare("", {"ours": FOLDING})
    assert repr(result) == "ours: 0 tokens"
    assert "0 tokens" in result.to_html() and spans(result.to_html()) == []


def test_a_long_text_is_cut_and_counted_whole():
    result = compare("あ" * MAX_CHARACTERS + "應" * 1000, [FOLDING])
    assert len(spans(result.to_html())) == MAX_CHARACTERS
    for display in (result.to_html(), repr(result)):
        for fact in ("6,000 tokens", "first 5,000 of 6,000 characters", "應→応 (1,000 times)"):
            assert fact in display
    assert "Only the first" not in repr(compare("あ" * MAX_CHARACTERS, [FOLDING]))


def test_one_huge_piece_is_cut_too():
    assert repr(compare("x" * 100_000, [word_piece()])).count("x") < MAX_CHARACTERS + 100
