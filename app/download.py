"""Hands a file to the visitor's browser, with no address on the server for anyone else to fetch."""

import base64

from bokeh.models import CustomJS, Spacer

from dust_app.plots import Updates

_SAVE = """
const [, name, content] = cb_obj.tags
if (!name) return
const bytes = Uint8Array.from(atob(content), (one) => one.charCodeAt(0))
const href = URL.createObjectURL(new Blob([bytes]))
Object.assign(document.createElement("a"), { href, download: name }).click()
setTimeout(() => URL.revokeObjectURL(href), 60000)
"""


class Download:
    """Put `model` in the page, and send it the updates from `offer`."""

    def __init__(self) -> None:
        self.model, self._count = Spacer(visible=False), 0
        self.model.js_on_change("tags", CustomJS(code=_SAVE))

    def offer(self, name: str, content: bytes) -> Updates:
        self._count += 1  # so that the same file may be asked for twice
        return {(self.model, "tags"): [self._count, name, base64.b64encode(content).decode()]}

    def forget(self) -> Updates:
        """Free a large file once it has been sent."""
        return {(self.model, "tags"): []}
