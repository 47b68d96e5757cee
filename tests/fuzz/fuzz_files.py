"""Fuzz the readers of vocabularies, emoji files and saved folders. docs/developing.md has the command.

A file either loads and works, or is refused by a ValueError that names it.
"""

import json
import sys
import tempfile
import warnings
from pathlib import Path

import atheris

sys.path.insert(0, str(Path(__file__).parent.parent))
with atheris.instrument_imports(include=["swe_tokenizer"]):
    from support import write_tiny_files
    from swe_tokenizer import SWEEncoder, SWETokenizer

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
ORIGINALS = []
for rule_set in ("v1", "v2", "bundled"):
    SWETokenizer(*write_tiny_files(FOLDER, rule_set), style="bert").save_pretrained(FOLDER)
    (FOLDER / "tokenizer.json").unlink()
    ORIGINALS.append({path: path.read_bytes() for path in sorted(FOLDER.iterdir())})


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


def one_input(raw):
    data = atheris.FuzzedDataProvider(raw)
    files = dict(data.PickValueInList(ORIGINALS))
    path = data.PickValueInList(list(files))
    if path.suffix == ".json" and data.ConsumeBool():
        config = json.loads(files[path])
        config[data.PickValueInList([*config, "chat_template", "dropout", "x_token"])] = data.PickValueInList(VALUES)
        files[path] = json.dumps(config).encode()
    else:
        files[path] = spliced(data, files[path])
    for each, content in files.items():
        each.write_bytes(content)
    try:
        if path.name == "tokenizer_config.json":
            tokenizer = SWETokenizer.from_pretrained(FOLDER)
            tokenizer.decode(tokenizer("あ[MASK]", "い")["input_ids"], skip_special_tokens=True)
            return
        encoder = SWEEncoder.from_files(FOLDER / "vocab.txt", FOLDER / "emoji.json")
    except ValueError as error:
        assert str(FOLDER) in str(error), error
        return
    encoder.decode(encoder.encode_with_offsets(files[path].decode()[:2000])[0])
    assert len(set(encoder.vocabulary.tokens)) == len(encoder)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    atheris.Setup(sys.argv, one_input)
    atheris.Fuzz()
