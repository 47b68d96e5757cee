"""Fuzz the readers of vocabularies, emoji files and saved folders. docs/developing.md has the command.

A file either loads and works, or is refused by a ValueError or an OSError that names it.
"""

import json
import shutil
import sys
import tempfile
import warnings
from pathlib import Path

import atheris

sys.path.insert(0, str(Path(__file__).parent.parent))
with atheris.instrument_imports(include=["swe_tokenizer"]):
    from support import write_tiny_files
    from swe_tokenizer import SWETokenizer

SCRATCH = tempfile.TemporaryDirectory()
FOLDER = Path(SCRATCH.name)
WORDS = [
    *',\n\r"<>[]{}:\\ ',
    "<|",
    "|>",
    "<SP>",
    "<KIGOU>",
    "<|emoji1|>",
    "<|swe:",
    "<|byte",
    "\\s",
    "\\u00",
    "▁",
    "<0x41>",
    "\\ud800",
    "ｶﾞ",
    "應",
    "\ufe00",
]
VALUES = [
    None,
    True,
    -1,
    7,
    10**30,
    0.5,
    "",
    "x",
    "bert",
    "\ud800",
    "<SP>",
    [],
    [1],
    ["x"],
    {},
    {"x": 1},
    {"content": "x"},
]
VALUES += [{"3": value} for value in VALUES] + [{"content": "\ud800"}, [{"name": "a", "template": "b"}], [{"name": 1}]]
VALUES += [{"zlib": "eJxLBAAAYgBi"}, {"name": "sce"}, {"vocabulary": "0"}, "text", 2, 512.0, float("nan")]
KEYS = ["chat_template", "dropout", "x_token", "extra_special_tokens", "token_strings", "do_lower_case", "processors"]
PLAN = FOLDER / ".stage.0.tmp/.plan.json"  # what a killed save leaves

ORIGINALS = []
for rule_set in ("v1", "v2", "bundled", "extended", "lossless"):
    with tempfile.TemporaryDirectory() as folder:
        tokenizer = SWETokenizer(*write_tiny_files(Path(folder), rule_set), style="bert")
        saved = {FOLDER / Path(file).name: Path(file).read_bytes() for file in tokenizer.save_pretrained(folder)}
    # Whole; without tokenizer.json; and as the stock class saves it, without the vocabulary.
    for left_out in ((), ("tokenizer.json",), ("vocab.txt", "emoji.json")):
        ORIGINALS.append({path: saved[path] for path in saved if path.name not in (*left_out, "tokenization_swe.py")})
ORIGINALS.append(ORIGINALS[0] | {PLAN: b'{"a.json": null, "b.json": "c.json"}'})


def spliced(data, content):
    for _ in range(data.ConsumeIntInRange(1, 4)):
        start = data.ConsumeIntInRange(0, len(content))
        new = (
            data.PickValueInList(WORDS).encode()
            if data.ConsumeBool()
            else data.ConsumeBytes(data.ConsumeIntInRange(0, 6))
        )
        content = content[:start] + new + content[start + data.ConsumeIntInRange(0, 12) :]
    return content


def with_another_value(data, content):
    """Replace one value of a JSON file, at any depth."""
    whole = part = json.loads(content)
    while True:
        key = data.PickValueInList([*part, *KEYS] if isinstance(part, dict) else list(range(len(part))))
        inner = part.get(key) if isinstance(part, dict) else part[key]
        if not (isinstance(inner, dict | list) and inner and data.ConsumeBool()):
            part[key] = data.PickValueInList(VALUES)
            return json.dumps(whole).encode()
        part = inner


def one_input(raw):
    data = atheris.FuzzedDataProvider(raw)
    files = dict(data.PickValueInList(ORIGINALS))
    path = data.PickValueInList(list(files))
    change = with_another_value if path.suffix == ".json" and data.ConsumeBool() else spliced
    files[path] = change(data, files[path])
    shutil.rmtree(FOLDER)
    for each, content in files.items():
        each.parent.mkdir(parents=True, exist_ok=True)
        each.write_bytes(content)
    try:
        tokenizer = SWETokenizer.from_pretrained(FOLDER)
    except (ValueError, OSError) as error:
        assert str(FOLDER) in str(error), error
        return
    tokenizer.decode(tokenizer("あ[MASK]", "い")["input_ids"], skip_special_tokens=True)
    encoder, text = tokenizer.swe_encoder, files[path].decode()[:2000]
    decoded = encoder.decode(encoder.encode_with_offsets(text)[0])
    assert encoder.vocabulary.rules.loses_text or decoded == text
    assert len(set(encoder.vocabulary.tokens)) == len(encoder)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    atheris.Setup(sys.argv, one_input)
    atheris.Fuzz()
