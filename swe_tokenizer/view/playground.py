"""The playground: a web page that compares tokenizers as one types."""

from collections.abc import Mapping
from typing import Any

import gradio as gr

from ..basics.checks import check_dropout, check_text
from ..training.measured import Measured, Options
from . import web
from .comparison import Comparison
from .labels import BILINGUAL

EXAMPLES = {
    "人名 / Names": "髙橋さんと渡邉さんは、𠮷田さんと山﨑駅で会った。",
    "旧字体 / Old forms": "慶應義塾大學で國語の舊字體を學ぶ。ｶﾞｲﾄﾞはＰＤＦ版です。",
    "絵文字 / Emoji": "合格しました🎉 ありがとう(^_^) 👍👎 👨‍👩‍👧",
    "コード / Code": 'def greet(name):\n    # 挨拶を返す\n    return f"こんにちは、{name}さん"',
    "英語 / English": "The quick brown fox jumps over the lazy dog at the café.",
}
_FIRST_TEXT = "髙橋さんは慶應大学で、日本語の言語モデルを研究しています👍"
_INTRODUCTION = """\
# swe-tokenizer
文章を入力すると、トークンへの分かれ方を比べられます。 / Type some text to see how each tokenizer cuts it.
"""
_LEGEND = """\
×3: トークン3個分 / three tokens
␣: 空白 / space
⬚: 全角空白 / full-width space
⇥: タブ / tab
↵: 改行 / line end
"""


def serve(tokenizers: Mapping[str, Measured], chosen: list[str], host: str, port: int) -> Any:
    """Start the server in a thread, and return its page. `chosen` names the tokenizers that are ticked at first."""
    page = _build(tokenizers, chosen)
    # What is given here, Gradio's environment variables cannot change. Its default fonts would be fetched from the web.
    page.launch(
        server_name=host,
        server_port=port,
        share=False,
        ssr_mode=False,
        mcp_server=False,
        enable_monitoring=False,
        max_file_size=1,  # byte; nothing here takes an upload
        theme=gr.themes.Default(font=["system-ui", "sans-serif"], font_mono=["ui-monospace", "monospace"]),
        footer_links=[],
        quiet=True,
        prevent_thread_lock=True,
    )
    return page


def _build(tokenizers: Mapping[str, Measured], chosen: list[str]) -> Any:
    def show(text: str | None, names: list[str], dropout: float | None) -> str:
        # A visitor's names only pick among the tokenizers that were loaded at the start.
        picked = {name: tokenizer for name, tokenizer in tokenizers.items() if name in names}
        text, dropout = text or "", dropout or 0.0
        try:
            check_text(text)
            check_dropout(dropout)
        except ValueError as error:
            raise gr.Error(str(error), print_exception=False) from None
        comparison = Comparison(text, picked, Options(dropout=dropout))
        return web.fragment(text, comparison.results, BILINGUAL)

    with gr.Blocks(title="swe-tokenizer", analytics_enabled=False) as page:
        gr.Markdown(_INTRODUCTION)
        with gr.Row():  # on a phone the second column goes last, so the result stays near the text
            with gr.Column(scale=5):
                text = gr.Textbox(_FIRST_TEXT, label="文章 / Text", lines=2, max_lines=10)
                gr.Examples(list(EXAMPLES.values()), text, example_labels=list(EXAMPLES), label="例 / Examples")
                result = gr.HTML(show(_FIRST_TEXT, chosen, 0.0), apply_default_css=False)
            with gr.Column(scale=2):
                names = gr.CheckboxGroup(list(tokenizers), value=chosen, label="トークナイザー / Tokenizers")
                dropout = gr.Slider(0, 1, value=0, step=0.05, label="ドロップアウト（SWEのみ） / Dropout (SWE only)")
                gr.Markdown(_LEGEND, line_breaks=True)
        changes = [text.change, names.change, dropout.change]
        gr.on(changes, show, [text, names, dropout], result, trigger_mode="always_last", show_progress="hidden")
    return page
