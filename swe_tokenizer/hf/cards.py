"""A tokenizer's Hub card. Its examples are run on the tokenizer, and its figures are tied to a checksum."""

import csv
import json
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from .. import rules
from ..basics.files import read_text
from ..encoder import SWEEncoder
from ..saved.settings import read_config
from ..vocabulary import catalog
from ..vocabulary.emoji import EmojiTable

if TYPE_CHECKING:
    from .base import SWETokenizerBase

_FIGURES_VERSION = 1
_TAGS = ("tokenizer", "japanese", "swe-tokenizer")
_METHOD = "https://github.com/tanreinama/Japanese-BPEEncoder_V2"
_SAMPLE = "今日は東京で桜を見ました。"
_RULE_NAMES = {"bundled": "swe-tokenizer's own, version 1", "v2": "the original V2", "v1": "the original V1"}
_DOMAINS = {
    "conversation_multiparty": "Chat (Multi-Relational Multi-Party Chat Corpus)",
    "encyclopedia_jsquad": "Wikipedia (JSQuAD's contexts)",
    "literature_old_orthography": "Literature in old orthography (Aozora Bunko)",
    "news_blog_ud": "News and blogs (UD Japanese GSD and PUD)",
}
# Texts that some rule set changes. A card lists those that its own tokenizer does.
_LOSSES = (
    ("Old and variant kanji", "慶應の髙橋"),
    ("Different words taken for variants", "堺市の西瓜"),
    ("Enclosed characters", "①と㊑"),
    ("Half-width katakana", "ｶﾞｲﾄﾞ"),
    ("Full-width letters and digits", "ＡＢＣ１２３"),
    ("Decomposed kana", "か\u3099"),
    ("Variation selectors after kanji", "葛\U000e0100"),
    ("Emoji", "😂🍣🐶"),
    ("Kaomoji", "(*^^*)"),
    ("Common symbols", "25℃±2"),
    ("Rare symbols", "⨁⟲"),
    ("Box drawing", "┌─┐"),
    ("Full-width spaces", "姓\u3000名"),
    ("Dashes", "A—B"),
    ("Line ends", "一\r\n二"),
    ("Typed tags", "<SP>"),
    ("Cleaning: addresses", "https://example.com/"),
    ("Cleaning: dates and prices", "2024年1月15日に500円"),
)


def make_card(
    tokenizer: "SWETokenizerBase", repo_id: str | None = None, *, portable: bool = True, tags: Sequence[str] = ()
) -> str:
    """Return the README.md of `tokenizer` at `repo_id`. With no repository, it must be a bundled vocabulary."""
    encoder = tokenizer.swe_encoder
    bundled, published = _bundled_name(encoder), catalog.published_name(encoder.vocabulary.text)
    if not (title := repo_id or bundled):
        raise ValueError("the card of a vocabulary that is not bundled needs the name of its repository")
    figures = _figures(bundled, encoder)
    metadata = {"language": ["ja"], "library_name": "transformers", "tags": list(dict.fromkeys([*_TAGS, *tags]))}
    if bundled or published:
        metadata["license"] = "mit"
    sections = [
        "\n".join(["---", *(f"{key}: {_yaml(value)}" for key, value in metadata.items()), "---"]),
        f"# {_plain(title)}",
        _introduction(tokenizer, bundled, published, figures),
        _usage(tokenizer, repo_id, bundled, portable),
        _measurements(figures),
        _losses(tokenizer),
        _credits(encoder, bundled, published),
    ]
    return "\n\n".join(sections) + "\n"


def _bundled_name(encoder: SWEEncoder) -> str | None:
    """Which bundled vocabulary this is, by content: a user's file may have any name."""
    for name in catalog.BUNDLED:
        if read_text(catalog.bundled_files(name)[0], "vocabulary file").rstrip("\n") == encoder.vocabulary.text:
            return name if _has_bundled_emoji(encoder) else None
    return None


def _has_bundled_emoji(encoder: SWEEncoder) -> bool:
    return EmojiTable.read(catalog.bundled_files(catalog.DEFAULT)[1]).text == encoder.emoji.text


def _figures(name: str | None, encoder: SWEEncoder) -> dict[str, Any] | None:
    stored = read_config(catalog.bundled_folder() / "figures.json")
    entry = stored["vocabularies"].get(name) if stored.get("version") == _FIGURES_VERSION else None
    return entry if entry and entry["checksum"] == encoder.checksum else None


def _plain(text: str) -> str:
    """Write text so that Markdown shows it as it is."""
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", text)


def _code(text: str) -> str:
    """Write any text as code within a table's cell, with what cannot be seen as escapes."""
    seen = "".join(
        char if char.isprintable() and unicodedata.category(char) != "Mn" else char.encode("unicode_escape").decode()
        for char in text
    )
    fence = "`" * (max(map(len, re.findall("`+", seen)), default=0) + 1)
    space = " " * ("`" in seen)
    return fence + space + seen.replace("|", "\\|") + space + fence


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def _introduction(
    tokenizer: "SWETokenizerBase", bundled: str | None, published: str | None, figures: dict[str, Any] | None
) -> str:
    vocabulary = tokenizer.swe_encoder.vocabulary
    english = (
        f"A Japanese tokenizer of {len(tokenizer):,} ids, by Sub-Word Encoding (SWE). It needs no morphological "
        "analyser and never gives an unknown token: what it has no id for becomes UTF-8 bytes or a symbol tag. "
        "This card describes a tokenizer alone, not a model."
    )
    japanese = (
        f"Sub-Word Encoding (SWE) 方式の日本語トークナイザーです（語彙数 {len(tokenizer):,}）。"
        "形態素解析器は不要で、未知語トークンも出しません。"
        "異体字や絵文字などは代表の表記にまとめるため、デコードしても元の文字列に戻らないことがあります。"
    )
    if bundled:
        english += (
            f" The vocabulary is swe-tokenizer's `{bundled}`. Its ids differ from those of the original author's "
            "files, so a model trained on those cannot use it."
        )
        japanese += f"語彙は swe-tokenizer 同梱の `{bundled}` で、原作者の語彙ファイルとは ID の互換性がありません。"
    if published:
        english += f" The vocabulary is the original author's `{published}`."
        japanese += f"語彙は原作者の `{published}` です。"
    if figures:
        mean = figures["mean_characters_per_token"]
        japanese += f"学習に使っていない評価用テキストでは、1 トークンあたり平均 {mean:.2f} 文字です。"
    roles = ((role, getattr(tokenizer, f"{role}_token")) for role in ("bos", "eos", "pad", "cls", "sep", "mask"))
    facts = [
        (
            "Rules",
            _RULE_NAMES[vocabulary.rules.name]
            + (f", with compat {_code(vocabulary.compat)}" if vocabulary.compat else ""),
        ),
        ("Style", _code(tokenizer.style)),
        ("Cleaning", "on" if tokenizer.do_clean_text else "off"),
        *(
            (f"{role} token", f"{_code(token)}, id {tokenizer.convert_tokens_to_ids(token)}")
            for role, token in roles
            if token
        ),
        ("Ids added to the vocabulary", f"{len(tokenizer) - len(vocabulary):,}"),
        ("Checksum", _code(tokenizer.swe_encoder.checksum)),
    ]
    return "\n\n".join([english, "## 概要", japanese, "## Settings", _table(("Setting", "Value"), facts)])


def _usage(tokenizer: "SWETokenizerBase", repo_id: str | None, bundled: str | None, portable: bool) -> str:
    ids = tokenizer.encode(_SAMPLE, dropout=0.0, verbose=False)
    if repo_id is None:
        needs = 'With swe-tokenizer installed. Pass `style="bert"` for `[CLS] A [SEP] B [SEP]` and a mask token.'
        load = f'from swe_tokenizer import SWETokenizer\n\ntokenizer = SWETokenizer.from_bundled("{bundled}")'
        more = (
            f"`swe-tokenizer push OWNER/NAME --vocab {bundled}` publishes it, with this card, for plain transformers."
        )
    else:
        needs = "With transformers 4.57 or 5" + (", and nothing else." if portable else ", and swe-tokenizer.")
        load = "" if portable else "import swe_tokenizer.hf  # registers the class\n"
        load += f'from transformers import AutoTokenizer\n\ntokenizer = AutoTokenizer.from_pretrained("{repo_id}")'
        more = f'`swe_tokenizer.SWETokenizer.from_pretrained("{repo_id}")` gives the same ids, and has subword dropout.'
    code = (
        f'{load}\nids = tokenizer("{_SAMPLE}")["input_ids"]\nprint(ids)\n'
        "print(tokenizer.convert_ids_to_tokens(ids))\nprint(repr(tokenizer.decode(ids, skip_special_tokens=True)))"
    )
    output = f"{ids}\n{tokenizer.convert_ids_to_tokens(ids)}\n{tokenizer.decode(ids, skip_special_tokens=True)!r}"
    return f"## Usage\n\n{needs}\n\n```python\n{code}\n```\n\n```text\n{output}\n```\n\n{more}"


def _measurements(figures: dict[str, Any] | None) -> str:
    if figures is None:
        return (
            "## Measured figures\n\nNone is recorded for this vocabulary. `swe-tokenizer evaluate` measures characters "
            "per token, byte fallback and round trips on your own text."
        )
    peers = {f"The original author's {figures['published']['name']}": figures["published"]}
    if "sentencepiece" in figures:
        peers["A sentencepiece unigram model of the same size"] = figures["sentencepiece"]
    rows = [
        (
            _DOMAINS.get(name, _plain(name)),
            f"{domain['characters_per_token']:.3f}",
            *(f"{peer['domains'][name]['characters_per_token']:.3f}" for peer in peers.values()),
            f"{domain['byte_fallback_rate']:.2%}",
            f"{domain['round_trip_rate']:.1%}",
        )
        for name, domain in figures["domains"].items()
    ]
    means = (f"{each['mean_characters_per_token']:.3f}" for each in (figures, *peers.values()))
    header = ("Held-out text", "Characters per token", *peers, "Tokens that are bytes", "Lines that decode unchanged")
    return (
        "## Measured figures\n\nOn text that was kept out of training, without cleaning, by swe-tokenizer's "
        "`benchmarks/compression.py`. Other tokenizers' columns are their characters per token. The figures do not "
        f"depend on the hardware.\n\n{_table(header, [*rows, ('Mean', *means, '', '')])}"
    )


def _losses(tokenizer: "SWETokenizerBase") -> str:
    encoder = tokenizer.swe_encoder
    decoded = (
        (kind, text, encoder.decode(encoder.encode(text, clean=tokenizer.do_clean_text))) for kind, text in _LOSSES
    )
    rows = [(kind, _code(text), _code(back)) for kind, text, back in decoded if back != text]
    variants = sum(len(row) - 1 for row in encoder.vocabulary.spellings)
    return (
        "## What it loses\n\nDecoding does not always give the input back. "
        f"{variants:,} spellings share the id of another, and {len(encoder.emoji.tags):,} emoji and kaomoji fall into "
        f"{len(encoder.emoji.texts)} classes. Where the exact spelling matters, as in names, cut it from the input by "
        "offsets. A model cannot generate a spelling that is folded away.\n\n"
        + _table(("Kind", "Input", "Decodes as"), rows)
    )


def _credits(encoder: SWEEncoder, bundled: str | None, published: str | None) -> str:
    text = f"## Training data and credits\n\nThe method is tanreinama's [Japanese-BPEEncoder_V2]({_METHOD}) (MIT). "
    if published:
        return (
            text
            + "The vocabulary is by the same author, under the MIT licence; its training text is not recorded here."
        )
    lines = read_text(catalog.bundled_folder() / "credits.tsv", "credits file").splitlines()
    sources = list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))
    if bundled:
        text += "The vocabulary was made from counts in, and tables derived from, these sources."
    else:
        text += (
            "A vocabulary file does not record its training text or its licence: its publisher should state them here."
        )
        if encoder.vocabulary.rules is not rules.BUNDLED or not _has_bundled_emoji(encoder):
            return text
        text += " swe-tokenizer's tables of variants and emoji derive from these sources."
        sources = [source for source in sources if source["origin"].startswith("npm")]
    rows = [
        (*(_plain(source[column]) for column in ("source", "credit", "licence")), _origin(source["origin"]))
        for source in sources
    ]
    return f"{text}\n\n{_table(('Source', 'Credit', 'Licence', 'Taken from'), rows)}"


def _origin(origin: str) -> str:
    return f"<{origin}>" if re.fullmatch(r"https://\S+", origin) else _plain(origin)


def _yaml(value: object) -> str:
    """JSON is YAML, except that YAML does not join the two escapes that JSON writes for an emoji."""
    return re.sub("[^ -~]", lambda match: f"\\U{ord(match[0]):08X}", json.dumps(value, ensure_ascii=False))
