"""An extension of Griffe, which reads the docstrings for the site. It makes their examples code blocks."""

import re

from griffe import Extension

EXAMPLE = re.compile(r"^>>> .*(\n.+)*", re.MULTILINE)


class FencedExamples(Extension):
    def on_instance(self, *, obj, **kwargs):
        if obj.docstring:
            obj.docstring.value = EXAMPLE.sub(r"```pycon\n\g<0>\n```", obj.docstring.value)
