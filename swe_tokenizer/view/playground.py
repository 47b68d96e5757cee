"""The playground: a web page that compares tokenizers as one types."""

import html
from collections.abc import Mapping
from functools import partial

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
_DROPOUT = """\
ドロップアウトは、学習データに変化をつけるために別の分け方を選ぶ確率です（SWEのみ）。 /
Dropout is the chance that SWE takes another piece that fits, which varies the data for training.
"""
_NOTHING_TICKED = "<p>トークナイザーを1つ以上選んでください。 / Tick at least one tokenizer.</p>"
_CSS = """
.gradio-container .app { padding: 0.8rem min(2rem, 3vw) !important; }
.swe-part .html-container { padding: 0; }
"""
_SEED = 0  # so that a cut changes only with the text or the rate

# Gradio runs these scripts once, and gives them `element` and `watch`.
_COPY_IDS = """
element.addEventListener("click", async (event) => {
  const button = event.target.closest("button");
  if (button) {
    await navigator.clipboard.writeText(button.value);
    button.dataset.copied = "";
    setTimeout(() => delete button.dataset.copied, 1500);
  }
});
"""
_KEEP_LISTS_OPEN = """
const isOpen = new Map();
element.addEventListener("click", (event) => {
  const list = event.target.closest("summary")?.parentElement;
  if (list) isOpen.set(list.dataset.name, !list.open);
});
watch("value", () => {
  for (const list of element.querySelectorAll("details")) list.open = isOpen.get(list.dataset.name) ?? false;
});
"""


def serve(tokenizers: Mapping[str, Measured], chosen: list[str], host: str, port: int) -> gr.Blocks:
    """Start the server in a thread, and return its page. `chosen` names the tokenizers that are ticked at first."""
    page = _build(tokenizers, chosen)
    fonts = {"font": ["system-ui", "sans-serif"], "font_mono": ["ui-monospace", "monospace"]}  # others are fetched
    theme = gr.themes.Default(spacing_size="sm", **fonts)
    # What is given here, Gradio's environment variables cannot change.
    page.launch(
        server_name=host,
        server_port=port,
        share=False,
        ssr_mode=False,
        mcp_server=False,
        enable_monitoring=False,
        max_file_size=1,  # byte; nothing here takes an upload
        theme=theme,
        css=_CSS,
        footer_links=[],
        quiet=True,
        prevent_thread_lock=True,
    )
    return page


def _build(tokenizers: Mapping[str, Measured], chosen: list[str]) -> gr.Blocks:
    def show(text: str | None, names: list[str], dropout: float | None) -> tuple[str, str]:
        # A visitor's names only pick among the tokenizers that were loaded at the start.
        picked = {name: tokenizer for name, tokenizer in tokenizers.items() if name in names}
        if not picked:
            return _NOTHING_TICKED, ""
        text, dropout = text or "", dropout or 0.0
        try:
            check_text(text)
            check_dropout(dropout)
        except (TypeError, ValueError) as error:
            raise gr.Error(html.escape(str(error)), print_exception=False) from None
        results = Comparison(text, picked, Options(dropout=dropout, seed=_SEED)).results
        return web.summary(results, BILINGUAL, copy_label="コピー Copy"), web.cuts(text, results, BILINGUAL)

    first_summary, first_cuts = show(_FIRST_TEXT, chosen, 0.0)
    plain_html = partial(gr.HTML, apply_default_css=False, elem_classes="swe-part", js_on_load=None)
    with gr.Blocks(title="swe-tokenizer", analytics_enabled=False) as page:
        gr.Markdown(_INTRODUCTION)
        # On a phone the columns are stacked, so each control stands next to what it changes.
        with gr.Row():
            with gr.Column(scale=2):
                text = gr.Textbox(_FIRST_TEXT, label="文章 / Text", lines=2, max_lines=4)
                gr.Examples(list(EXAMPLES.values()), text, example_labels=list(EXAMPLES), label="例 / Examples")
                summary = plain_html(first_summary, js_on_load=_COPY_IDS)
            with gr.Column(scale=1):
                names = gr.CheckboxGroup(list(tokenizers), value=chosen, label="トークナイザー / Tokenizers")
        with gr.Row():
            with gr.Column(scale=2):
                gr.Markdown(_DROPOUT)
                dropout = gr.Slider(0, 1, value=0, step=0.05, label="ドロップアウト / Dropout")
                cuts = plain_html(first_cuts, js_on_load=_KEEP_LISTS_OPEN)
            with gr.Column(scale=1):
                plain_html(web.legend(BILINGUAL, is_open=True))
        gr.on(
            [text.change, names.change, dropout.change],
            show,
            inputs=[text, names, dropout],
            outputs=[summary, cuts],
            preprocess=False,  # the slider's own check fails on an empty box
            trigger_mode="always_last",
            show_progress="hidden",
        )
    return page
