"""What a user does, run in a process whose only Hub is the loopback one. huggingface_hub reads that at import."""

import contextlib
import importlib
import io
import os
import sys
import traceback
import warnings
from unittest import mock


def start(environment):
    os.environ.clear()
    os.environ.update(environment)
    assert "huggingface_hub" not in sys.modules
    from huggingface_hub import constants

    assert constants.ENDPOINT.startswith("http://127.0.0.1:")
    # transformers logs to the stream that it finds at its import, which must not be that of whichever test runs first.
    importlib.import_module("transformers")


def command(*arguments, **environment):
    from click.testing import CliRunner

    from swe_tokenizer.cli import group

    result = CliRunner().invoke(group, ["push", *map(str, arguments)], env=environment, catch_exceptions=False)
    return result.exit_code, result.stdout, result.stderr


def python(code, **environment):
    """Return what `code` prints and warns, and the traceback if it fails."""
    import swe_tokenizer

    names = {name: getattr(swe_tokenizer, name) for name in swe_tokenizer.__all__}
    output = io.StringIO()
    with (
        mock.patch.dict(os.environ, environment),
        contextlib.redirect_stdout(output),
        warnings.catch_warnings(record=True) as caught,
    ):
        try:
            exec(code, names)
        except Exception:
            output.write(traceback.format_exc())
    return output.getvalue() + "".join(str(each.message) for each in caught if each.category is UserWarning)
