"""The calls of both tokenizer classes: each becomes a `Plan`, which is kept until a setting changes."""

import math
import operator
import warnings
import weakref
from collections.abc import Callable, Sequence
from enum import Enum
from typing import Any, ClassVar

from transformers import BatchEncoding, TensorType

from ..added.encoding import TextEncoder, TextOptions, Tokens
from ..basics.checks import check_dropout
from ..matcher import filling
from ..matcher.filling import Layout, Template
from . import styles, versions
from .base import SWETokenizerBase
from .calls.alignments import Shape
from .calls.arguments import from_arguments, from_batch, from_example
from .calls.changed import BackendSplitter
from .calls.plan import Padding, Plan
from .calls.truncation import Truncation
from .configured import Memo

_MAX_PLANS = 64
_UNCHANGING = (str, int, float, Enum, type(None))  # a plan is kept only under arguments of these types
_ID_BYTES = 4


class _Plans(Memo):
    """Plans by the arguments of their call, with the two things that can change while no attribute is set."""

    def __init__(self, input_names: object = None, changes: object = None) -> None:
        self.input_names = input_names
        self.changes = changes


class CallingTokenizer(SWETokenizerBase):
    _makes_windows: ClassVar[bool]  # overflow is returned as a fast class of transformers returns it
    _plans: _Plans

    def _settings_changed(self) -> None:
        super()._settings_changed()
        self.__dict__["_plans"] = _Plans()

    def __call__(
        self,
        text: Any = None,
        text_pair: Any = None,
        text_target: Any = None,
        text_pair_target: Any = None,
        *args: Any,
        **kwargs: Any,
    ) -> BatchEncoding:
        """Encode a text, a pair or a batch, with the arguments of every tokenizer of transformers.

        Beside those, `dropout`, `seed` and `do_clean_text` are as in `SWEEncoder.encode`, for this call alone.
        """
        if args or text is None or text_target is not None:  # transformers names these, and calls `_encode_plus`
            return super().__call__(text, text_pair, text_target, text_pair_target, *args, **kwargs)
        plan = self._plan(kwargs)
        if type(text) is str and text_pair is None:
            return plan.run((False, (text,), None))
        return plan.run(from_arguments(text, text_pair, are_words=plan.are_words))

    def encode(self, text: Any, text_pair: Any = None, *args: Any, **kwargs: Any) -> Any:
        """Return the `input_ids` of a call."""
        if args or not isinstance(text, str):
            return super().encode(text, text_pair, *args, **kwargs)
        return self._plan(kwargs).run(from_example(text, text_pair)).data["input_ids"]

    def _encode_plus(self, text: Any, text_pair: Any = None, **kwargs: Any) -> BatchEncoding:
        plan = self._plan(kwargs)
        if versions.ENCODE_PLUS_TAKES_BATCHES:
            return plan.run(from_arguments(text, text_pair, are_words=plan.are_words))
        if self._makes_windows and not text_pair:  # a fast class takes a list of two for a pair
            _, texts, has_second = from_batch([text], are_words=plan.are_words)
            return plan.run((False, texts, has_second))
        return plan.run(from_example(text, text_pair))

    def _batch_encode_plus(self, batch_text_or_text_pairs: Sequence[Any], **kwargs: Any) -> BatchEncoding:
        plan = self._plan(kwargs)
        return plan.run(from_batch(batch_text_or_text_pairs, are_words=plan.are_words))

    def num_special_tokens_to_add(self, pair: bool = False) -> int:  # noqa: FBT001, FBT002
        self._look_at_backend()
        single, both = self._templates(add_special_tokens=True)
        return _frame_size(both if pair else single)

    def _plan(self, arguments: dict[str, Any]) -> Plan:
        backend = self._backend
        if backend.loans != backend.returned_loans:
            self._look_at_backend()
        plans = self._plans
        if plans.changes is not backend.changes or plans.input_names != self.model_input_names:
            plans = self.__dict__["_plans"] = _Plans(self.model_input_names[:], backend.changes)
        key = tuple(arguments.items()) if arguments else ()
        try:
            plan: Plan = plans[key]
            return plan
        except (KeyError, TypeError):
            pass
        plan = self._new_plan(dict(arguments))
        if all(isinstance(value, _UNCHANGING) for value in arguments.values()):
            if len(plans) >= _MAX_PLANS:
                plans.clear()
            plans[key] = plan
        return plan

    def _new_plan(self, given: dict[str, Any]) -> Plan:
        """Take each argument out of `given`, so that those left at the end are unknown."""
        given |= given.pop("tokenizer_kwargs", None) or {}
        given.pop("max_target_length", None)
        verbose = given.pop("verbose", True)
        multiple = _count(given.pop("pad_to_multiple_of", None), "pad_to_multiple_of")
        padding_strategy, truncation_strategy, max_length, _ = self._get_padding_truncation_strategies(
            padding=given.pop("padding", given.pop("padding_strategy", False)),
            truncation=given.pop("truncation", given.pop("truncation_strategy", None)),
            max_length=given.pop("max_length", None),
            pad_to_multiple_of=multiple or None,
            verbose=verbose,
        )
        padding = None
        if padding_strategy != "do_not_pad":
            width = _count(max_length, "max_length") if padding_strategy == "max_length" else None
            padding = Padding(width, multiple or 1)

        layout = self._layout(given, pads=padding is not None)
        frame_sizes = _frame_size(layout.single), _frame_size(layout.pair)
        stride = _count(given.pop("stride", 0), "stride") or 0
        truncation = None
        if truncation_strategy != "do_not_truncate" and (limit := _count(max_length, "max_length")) is not None:
            from_left = _is_left(self.truncation_side, "truncation_side")
            truncation = Truncation(limit, truncation_strategy.value, stride, from_left, *frame_sizes)
        returns_overflow = bool(given.pop("return_overflowing_tokens", False))
        shape = Shape(layout, self._frame_strings(layout), truncation, returns_overflow, self._makes_windows)

        wanted = self._columns(given)
        returns_offsets = "offset_mapping" in dict(wanted)
        returns_length = bool(given.pop("return_length", False))
        tensors = given.pop("return_tensors", None)
        splitting = self._splitting(given, with_places=returns_offsets)
        is_always_measured = padding or returns_overflow or returns_length or tensors
        longest_allowed = truncation.max_length if truncation else self.model_max_length or math.inf
        plan = Plan(
            split=self._split_function(splitting, sanitizes=bool(given.pop("sanitize_control_tokens", False))),
            are_words=splitting.are_words,
            shape=shape,
            frame_sizes=frame_sizes,
            padding=padding,
            columns=wanted,
            returns_offsets=returns_offsets,
            returns_length=returns_length,
            tensor_type=None if tensors is None else TensorType(tensors).value,
            unmeasured_size=-1 if is_always_measured else (longest_allowed - max(frame_sizes)) * _ID_BYTES,
            check_length=self._length_check(max_length, verbose=verbose),
        )
        if given:
            message = f"{type(self).__name__} does not know these arguments, and ignores them: {sorted(given)}"
            warnings.warn(message, stacklevel=4)
        return plan

    def _templates(self, *, add_special_tokens: bool) -> tuple[Template, Template]:
        if "post_processor" not in self._backend.changes.parts:
            return styles.templates(styles.frames(self) if add_special_tokens else styles.NO_FRAMES)
        return styles.templates_of(self._current_backend().post_processor, add_special_tokens=add_special_tokens)

    def _layout(self, given: dict[str, Any], *, pads: bool) -> Layout:
        single, pair = self._templates(add_special_tokens=bool(given.pop("add_special_tokens", True)))
        side = given.pop("padding_side", None) or self.padding_side
        if not pads:
            return Layout(single, pair)
        return Layout(single, pair, self.pad_token_id, self.pad_token_type_id, _is_left(side, "padding_side"))

    def _frame_strings(self, layout: Layout) -> dict[int, str]:
        ids = {layout.pad_id, *(slot for slot, _ in (*layout.single, *layout.pair) if slot >= 0)}
        added = self.swe_added
        return {id_: added.token(id_) if id_ < added.size else "" for id_ in sorted(ids)}

    def _columns(self, given: dict[str, Any]) -> filling.Columns:
        wanted = [("input_ids", filling.IDS)]
        for name, kind in ("token_type_ids", filling.TYPE_IDS), ("attention_mask", filling.ATTENTION):
            asked = given.pop(f"return_{name}", None)
            if asked or (asked is None and name in self.model_input_names):
                wanted.append((name, kind))
        if given.pop("return_special_tokens_mask", False):
            wanted.append(("special_tokens_mask", filling.SPECIAL))
        if given.pop("return_offsets_mapping", False):
            wanted.append(("offset_mapping", filling.OFFSETS))
        return tuple(wanted)

    def _splitting(self, given: dict[str, Any], *, with_places: bool) -> TextOptions:
        def chosen(name: str) -> Any:
            value = given.pop(name, None)
            return getattr(self, name) if value is None else value

        dropout, seed = chosen("dropout"), given.pop("seed", None)
        check_dropout(dropout, seed)
        return TextOptions(
            clean=bool(chosen("do_clean_text")),
            lowercase=self._lowercases,
            dropout=float(dropout),
            seed=seed,
            split_special_tokens=bool(chosen("split_special_tokens")),
            are_words=bool(given.pop("is_split_into_words", False)),
            with_places=with_places,
        )

    def _split_function(self, options: TextOptions, *, sanitizes: bool) -> Callable[[Any], Tokens]:
        if sanitizes:
            split = TextEncoder(self.swe_added, options).split
            return lambda chats: split([versions.encode_sanitized_chat(self, chat) for chat in chats])
        changes = self._backend.changes
        if not changes.splits:
            return TextEncoder(self.swe_added, options).split
        if options.dropout or options.clean != self.do_clean_text:
            raise ValueError(
                f"{'dropout' if options.dropout else 'do_clean_text for one call'} needs the native encoder, but calls "
                f"now run on backend_tokenizer, which has been changed ({', '.join(sorted(changes.parts))}); "
                "use a tokenizer whose backend is unchanged, and add tokens with the tokenizer's own add_tokens"
            )
        return BackendSplitter(self._current_backend(), self.swe_added, options).split

    def _length_check(self, max_length: int | None, *, verbose: bool) -> Callable[[int], None]:
        """The tokenizer is referred to weakly, so that it is freed as soon as its user lets go of it."""
        warn = weakref.WeakMethod(self._eventual_warn_about_too_long_sequence)
        limit = self.model_max_length or math.inf

        def check(length: int) -> None:
            if length > limit and (method := warn()):
                method(range(length), max_length, verbose)

        return check

    # Chat templates

    def apply_chat_template(self, *args: Any, **kwargs: Any) -> Any:
        output: Any = super().apply_chat_template(*args, **kwargs)
        if kwargs.get("return_assistant_tokens_mask"):
            _mask_whole_characters(output)
        return output


def _frame_size(template: Template) -> int:
    return sum(slot >= 0 for slot, _ in template)


def _count(value: Any, name: str) -> int | None:
    if value is None:
        return None
    if isinstance(value, float) and value.is_integer():  # as model_max_length often is
        value = int(value)
    if not hasattr(value, "__index__") or operator.index(value) < 0:
        raise ValueError(f"{name} must be a whole number that is not negative, not {value!r:.60}")
    return operator.index(value)


def _is_left(side: object, name: str) -> bool:
    if side not in ("left", "right"):
        raise ValueError(f"{name} must be 'left' or 'right', not {side!r}")
    return side == "left"


def _mask_whole_characters(output: BatchEncoding) -> None:
    """transformers 4.57 ends an assistant's mask at the first byte of the last character; carry it to the last byte."""
    masks = output["assistant_masks"]
    is_single = isinstance(masks, list) and not (masks and isinstance(masks[0], list))
    for mask, encoding in zip([masks] if is_single else masks, output.encodings or (), strict=True):
        spans = encoding.offsets
        for index in range(1, len(spans)):
            if spans[index] == spans[index - 1] != (0, 0) and mask[index - 1]:
                mask[index] = 1
