"""Running an exported file beside the encoder."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from tokenizers import Tokenizer

from ..encoder import SWEEncoder
from .errors import ExportError

_PER_TEXT = 100  # strings of the vocabulary
_BATCH_CHARACTERS = 1 << 17
# One of each thing that some rule rewrites.
_PROBES = (
    "a b\u3000c\td\r\ne\rf\n—−<SP><BR><|byte65|><0x41><|emoji1|>＜｜endoftext｜＞",
    "ｶﾞｲﾄﾞか\u3099葛\U000e0100①\u0301㈱ＡＢＣ慶應 é안𩸽¡⊕─═\u2060\u2063\u0302",
    "https://example.com/ a@example.com 03-1234-5678 2024年1月15日(月) 令和2年1月1日 1万2,000円(税込) 1/2カップ",
)


def vocabulary_texts(encoder: SWEEncoder) -> Iterator[str]:
    """Yield texts that hold every spelling and emoji key, both on a line of its own and run into its neighbours."""
    yield from _PROBES
    strings = iter([*encoder.vocabulary.ids, *encoder.emoji.tags])
    while some := list(islice(strings, _PER_TEXT)):
        yield "\n".join(some)
        yield "".join(some)


def check_ids(file: Tokenizer, encode: Callable[[str], list[int]], texts: Iterable[str]) -> int:
    """Raise `ExportError` at the first text whose ids differ, or else return the number of characters checked."""
    checked = 0
    for batch in _batches(texts):
        for text, found in zip(batch, file.encode_batch_fast(batch), strict=True):
            if found.ids != encode(text):
                short = _shrink(text, lambda part: file.encode(part).ids != encode(part))
                raise ExportError(
                    f"tokenizer.json gives {file.encode(short).ids!s:.200} for {short!r:.200}, "
                    f"but the encoder gives {encode(short)!s:.200}"
                )
            checked += len(text)
    return checked


def check_decoding(file: Tokenizer, decode: Callable[[list[int]], str], size: int) -> None:
    if (found_size := file.get_vocab_size()) != size:
        raise ExportError(f"tokenizer.json has {found_size} ids, but the tokenizer has {size}")
    for id_, found in enumerate(file.decode_batch([[id_] for id_ in range(size)], skip_special_tokens=False)):
        if found != decode([id_]):
            raise ExportError(f"tokenizer.json decodes id {id_} to {found!r}, but the encoder to {decode([id_])!r}")


def _batches(texts: Iterable[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for text in texts:
        batch.append(text)
        size += len(text) + 1
        if size >= _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    yield batch


def _shrink(text: str, differs: Callable[[str], bool]) -> str:
    """Cut away both ends for as long as the difference stays."""
    step = len(text) // 2
    while step:
        shorter = next((part for part in (text[step:], text[:-step]) if differs(part)), None)
        text, step = (text, step // 2) if shorter is None else (shorter, min(step, len(shorter) // 2))
    return text
