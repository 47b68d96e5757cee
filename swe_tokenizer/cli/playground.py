"""`swe-tokenizer playground`."""

import importlib.util
import os
import socket

import click

from ..vocabulary import catalog

_HOST = "127.0.0.1"


@click.command()
@click.option(
    "--vocab",
    "vocabs",
    multiple=True,
    metavar="NAME|PATH",
    help="Offer this tokenizer beside ours. It is any that `evaluate` takes. Repeat it for several.",
)
@click.option("--port", type=click.IntRange(1, 65535), default=7860, show_default=True, help="The port to listen on.")
def command(*, vocabs: tuple[str, ...], port: int) -> None:
    """Compare tokenizers in your browser, as you type.

    The page is served to this computer alone, and works offline.

    \b
    swe-tokenizer playground --vocab openai-community/gpt2
    """
    if importlib.util.find_spec("gradio") is None:
        raise click.ClickException(
            "the playground needs Gradio; install the playground extra: pip install -e '.[playground]' in a clone"
        )
    _check_port(port)
    from ..view.comparison import DEFAULT_TOKENIZERS, load_named

    tokenizers = load_named(list(dict.fromkeys([*catalog.BUNDLED, *vocabs])))
    from ..view.playground import serve  # last, because Gradio takes seconds to import

    os.environ["no_proxy"] = _HOST  # Gradio requests its own page, and gives up if a company's proxy answers
    os.environ["GRADIO_RUN_HISTORY"] = "False"  # or the browser would store all that is typed
    page = serve(tokenizers, list(dict.fromkeys([*DEFAULT_TOKENIZERS, *vocabs])), _HOST, port)
    click.echo(f"The playground is at http://{_HOST}:{port} until you press Ctrl+C.")
    page.block_thread()


def _check_port(port: int) -> None:
    try:
        socket.create_server((_HOST, port)).close()
    except OSError:
        raise click.ClickException(f"port {port} is taken or not allowed; choose another with --port") from None
