"""From the texts of a call to their tokens, on a backend that a program has changed."""

from array import array
from collections.abc import Iterator, Sequence
from typing import Any

from tokenizers import Tokenizer

from ...added.encoding import KnownTokens, TextOptions, Tokens, explain_bad_text
from ...added.table import AddedTokens
from ...matcher.filling import Row


class BackendSplitter:
    """Splits on a tokenizer of its own that shares the backend's components, so no setting is ever switched."""

    def __init__(self, backend: Tokenizer, added: AddedTokens, options: TextOptions) -> None:
        self._added = added
        self._options = options
        self._tokenizer = Tokenizer(backend.model)
        for name in ("normalizer", "pre_tokenizer", "post_processor"):
            if (component := getattr(backend, name)) is not None:
                setattr(self._tokenizer, name, component)
        self._tokenizer.add_tokens([token for _, token in sorted(backend.get_added_tokens_decoder().items())])
        self._tokenizer.encode_special_tokens = options.split_special_tokens

    def split(self, texts: Sequence[Any]) -> Tokens:
        are_words = self._options.are_words
        try:
            encodings = self._tokenizer.encode_batch(list(texts), add_special_tokens=False, is_pretokenized=are_words)
        except (TypeError, ValueError):
            explain_bad_text(texts, are_words=are_words)
            raise
        ids, places, strings = array("I"), array("I"), []
        ranges: list[Row] = []
        for text, encoding in zip(texts, encodings, strict=True):
            ranges.append((len(ids), len(ids) + len(encoding)))
            ids.extend(encoding.ids)
            places.extend(self._places(text, encoding.offsets, encoding.word_ids))
            strings += encoding.tokens
        return KnownTokens(ids.tobytes(), ranges, places.tobytes(), strings)

    def _places(self, text: Any, spans: list[tuple[int, int]], words: list[Any]) -> Iterator[int]:
        """Extend each token over the marks that its last character absorbed, as `ﾄﾞ` does.

        The backend maps each normalized character to one source character, so it leaves a gap there.
        """
        are_words = self._options.are_words
        native_ends: dict[str, dict[int, int]] = {}
        for index, ((start, end), word) in enumerate(zip(spans, words, strict=True)):
            source = text[word] if are_words else text
            is_last = index + 1 == len(spans) or (are_words and words[index + 1] != word)
            gap_end = len(source) if is_last else spans[index + 1][0]
            if end < gap_end:
                if source not in native_ends:
                    _, native = self._added.encoder.encode_with_offsets(source, clean=self._options.clean)
                    native_ends[source] = dict(native)
                native_end = native_ends[source].get(start, end)
                end = native_end if end < native_end <= gap_end else end
            yield from (start, end, word)
