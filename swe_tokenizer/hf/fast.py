"""SWETokenizerFast: the exported tokenizer.json behind the interface of transformers."""

import json
import os
import re
import threading
import warnings
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any, NoReturn

from tokenizers import AddedToken, Tokenizer
from transformers import BatchEncoding, PreTrainedTokenizerFast

from .. import rules
from ..basics.checks import check_dropout, check_text
from ..basics.files import StrPath
from ..saved.added import Added
from ..vocabulary import Vocabulary
from . import batches, styles, versions
from .exported import exported_json
from .stored import StoredTokenizer


class _Uncopied:
    """transformers deep-copies the backend that it is given, which for ours costs more than building it."""

    def __init__(self, backend: Tokenizer) -> None:
        self._backend = backend

    def __deepcopy__(self, memo: object) -> Tokenizer:
        return self._backend


class _CallLock:
    """Truncation and padding are settings of the backend, so threads must take turns or get each other's.

    A copy, a pickle and a forked process each start unlocked.
    """

    def __init__(self) -> None:
        self._by_process: dict[int, AbstractContextManager[Any]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return _CallLock, ()

    def get(self) -> AbstractContextManager[Any]:
        return self._by_process.setdefault(os.getpid(), threading.RLock())


class SWETokenizerFast(StoredTokenizer, PreTrainedTokenizerFast):  # type: ignore[misc]
    """The same ids as `SWETokenizer`, from the `tokenizers` library, with the same arguments except `dropout`.

    Choose it for `word_ids` (one word per piece), `char_to_token`, overflow windows and the spans of the
    token-classification pipeline. "Fast" names the back end: `SWETokenizer` is much the quicker.
    """

    def __init__(
        self,
        vocab_file: StrPath,
        emoji_file: StrPath | None = None,
        *,
        style: str = "gpt2",
        do_clean_text: bool = False,
        **kwargs: Any,
    ) -> None:
        self.dropout = kwargs.pop("dropout", 0.0)
        self._configure(vocab_file, emoji_file, style, kwargs)
        self._cleans = bool(do_clean_text)
        self._absorbed = _absorbed_characters(self.swe_encoder.vocabulary)
        self._frames: object = None
        self._lock = _CallLock()
        super().__init__(tokenizer_object=_Uncopied(self._build_backend(self._cleans)), **kwargs)
        self._refresh_frames()

    def _build_backend(self, clean: bool) -> Tokenizer:
        return Tokenizer.from_str(json.dumps(exported_json(self.swe_added, clean=clean)))

    def _refresh_frames(self) -> None:
        """Bring the backend's post-processor up to date with the special tokens, which users may reassign."""
        if (frames := styles.frames(self)) != self._frames:
            shell = {"model": {"type": "BPE", "vocab": {}, "merges": []}, "post_processor": styles.post_processor(self)}
            self._tokenizer.post_processor = Tokenizer.from_str(json.dumps(shell)).post_processor
            self._frames = frames

    def _warn_of_unsaved_changes(self) -> None:
        self._refresh_frames()
        if json.loads(self._tokenizer.post_processor.__getstate__()) != styles.post_processor(self):
            warnings.warn(
                "the post-processor set on backend_tokenizer is not saved; use style, add_bos_token or add_eos_token",
                stacklevel=3,
            )

    @property
    def do_clean_text(self) -> bool:
        return self._cleans

    @do_clean_text.setter
    def do_clean_text(self, clean: bool) -> None:
        if bool(clean) != self._cleans:
            self._tokenizer, self._cleans, self._frames = self._build_backend(bool(clean)), bool(clean), None
            self._refresh_frames()

    @property
    def dropout(self) -> float:
        return 0.0

    @dropout.setter
    def dropout(self, dropout: float | None) -> None:
        check_dropout(dropout or 0.0)
        if dropout:
            raise ValueError(f"SWETokenizerFast cannot apply dropout={dropout!r}; SWETokenizer can, with the same ids")

    def _adopt(self, tokens: Iterable[Added]) -> None:
        self._tokenizer.add_tokens([AddedToken(**token.flags) for token in tokens])

    def train_new_from_iterator(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedError("to train an SWE vocabulary, use swe_tokenizer.training.train_vocabulary")

    def _encode_plus(self, text: Any, text_pair: Any = None, **kwargs: Any) -> BatchEncoding:
        if not versions.ENCODE_PLUS_TAKES_BATCHES:  # this call comes back as a batch of one
            return super()._encode_plus(text, text_pair, **kwargs)
        _, examples = batches.as_examples(text, text_pair, kwargs.get("is_split_into_words", False))
        return self._run(examples, super()._encode_plus, (text, text_pair), kwargs)

    def _batch_encode_plus(self, batch_text_or_text_pairs: Sequence[Any], **kwargs: Any) -> BatchEncoding:
        return self._run(batch_text_or_text_pairs, super()._batch_encode_plus, (batch_text_or_text_pairs,), kwargs)

    def _run(self, examples: Sequence[Any], encode: Any, arguments: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Call the stock `encode`, refusing what it would ignore and repairing the offsets that it cannot know."""
        self.dropout = kwargs.pop("dropout", None)
        for unused in ("seed", "_keep_spans"):
            kwargs.pop(unused, None)
        if bool(kwargs.pop("do_clean_text", self._cleans)) != self._cleans:
            raise ValueError("SWETokenizerFast cannot change do_clean_text for one call; set the attribute instead")
        if kwargs.get("split_special_tokens") is None:
            kwargs["split_special_tokens"] = self.split_special_tokens
        if not examples:
            return BatchEncoding({name: [] for name in self.model_input_names})
        firsts, seconds = batches.unzip(examples, kwargs.get("is_split_into_words", False))
        inputs = list(zip(firsts, seconds or [None] * len(firsts), strict=True))
        limit, strategy = kwargs.get("max_length"), kwargs.get("truncation_strategy", "do_not_truncate")
        framing = self.num_special_tokens_to_add(bool(seconds)) * kwargs.get("add_special_tokens", True)
        if strategy != "do_not_truncate" and limit is not None and limit < framing:  # the backend would cut nothing
            raise ValueError(f"max_length={limit} leaves no room for the {framing} special tokens; raise it")
        try:
            with self._lock.get():
                self._refresh_frames()
                output = encode(*arguments, **kwargs)
        except (TypeError, ValueError):
            if None in firsts:
                check_text(None)
            for text in _texts_in(inputs):  # the backend's own errors name no value
                check_text(text)
            raise
        except BaseException as error:
            if type(error).__name__ not in ("Exception", "PanicException") or strategy == "do_not_truncate":
                raise
            raise ValueError(f"cannot truncate to max_length={limit}: {error}; raise it, or lower stride") from None
        if self._absorbed and output.encodings and any(map(self._absorbed.search, _texts_in(inputs))):
            self._repair_offsets(output, inputs, kwargs["split_special_tokens"])
        return output

    def _repair_offsets(self, output: BatchEncoding, inputs: list[tuple[Any, Any]], split_special_tokens: bool) -> None:
        """Extend each token over the marks that its last character absorbed, as `ﾄﾞ` does.

        The backend maps each normalized character to one source character, so it cannot say that itself.
        """
        options = {"clean": self._cleans, "split_special_tokens": split_special_tokens}
        ends: dict[str, dict[int, int]] = {}
        for text in filter(self._absorbed.search, _texts_in(inputs)) if self._absorbed else ():
            ends[text] = dict(self.swe_added.encode(text, True, options)[1])
        encodings = output.encodings or []
        rows = output.get("offset_mapping")
        is_single = isinstance(rows, list) and not (rows and isinstance(rows[0], list))
        for index, sample in enumerate(output.get("overflow_to_sample_mapping", range(len(encodings)))):
            encoding, texts = encodings[index], inputs[int(sample)]
            if not any(text in ends for text in _texts_in([texts])):
                continue
            spans = encoding.offsets
            for at, (side, word) in enumerate(zip(encoding.sequence_ids, encoding.word_ids, strict=True)):
                if side is not None and word is not None:
                    text = texts[side] if isinstance(texts[side], str) else texts[side][word]
                    start, end = spans[at]
                    spans[at] = start, ends.get(text, {}).get(start, end)
            state = json.loads(encoding.__getstate__())  # an Encoding has no other setter
            encoding.__setstate__(json.dumps(state | {"offsets": spans}).encode())
            if isinstance(rows, list):
                (rows if is_single else rows[index])[:] = spans
            elif rows is not None:
                for at, (_, end) in enumerate(spans):
                    rows[index][at][1] = end


def _texts_in(inputs: list[tuple[Any, Any]]) -> Iterable[Any]:
    for pair in inputs:
        for side in pair:
            if isinstance(side, list | tuple):
                yield from side
            elif side is not None:
                yield side


def _absorbed_characters(vocabulary: Vocabulary) -> re.Pattern[str] | None:
    """A pattern for the characters that can end a token's source and have no character of their own in the token."""
    if vocabulary.rules is rules.BUNDLED:
        marks = "".join(sorted({pair[1] for pair in rules.COMPOSITIONS}))
        return re.compile(f"[{marks}]|{rules.character_class(rules.SELECTORS)}")
    tokens = vocabulary.tokens
    last = {
        name[-1] for name, id_ in vocabulary.ids.items() if len(tokens[id_]) < len(name) <= vocabulary.rules.max_piece
    }
    return re.compile(f"[{re.escape(''.join(sorted(last)))}]") if last else None
