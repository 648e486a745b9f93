"""Builds a cell's nbformat outputs from the events of a process that may lie."""

import json
import re
from typing import Any

from betahat.runner.steps import Event

Output = dict[str, Any]
Displays = dict[str, list[tuple["CellOutputs", Output]]]  # by display id, across cells

MAX_DEPTH = 32
MAX_DISPLAY_IDS = 10_000
MAX_SHOWN_PER_ID = 20  # each update rewrites them all
RESERVE_BYTES = 64 * 1024  # a flood of text must not push out the cell's result or error
OVERHEAD_BYTES = 64  # per output, so that empty ones are not free
JSON_TYPE = re.compile(r"application/(.*\+)?json")


class CellOutputs:
    """One cell's outputs, kept as nbclient would keep them, up to `room` bytes."""

    def __init__(self, room: int, keep: bool, displays: Displays) -> None:
        self.cut = False
        self._room = self._full_room = room
        self._keep = keep
        self._displays = displays
        self._outputs: list[Output] = []
        self._clear_on_next = False

    @property
    def size(self) -> int:
        return self._full_room - self._room

    def add(self, event: Event) -> None:
        """Take one event, named and shaped like a Jupyter message. A malformed one is dropped."""
        kind = event.get("type")
        if not self._keep:
            return
        if kind == "cut":
            self.cut = True
        elif kind == "clear_output":
            self._clear_on_next = True
            if not event.get("wait"):
                self._clear_if_asked()
        elif kind == "stream":
            self._add_text(event.get("name"), event.get("text"))
        elif text := _output_json(event):
            self._add_rich(text, event.get("display_id"), kind == "update_display_data")

    def finish(self, error: str | None, always_add: bool) -> list[Output]:
        """The outputs, with one for `error` even if the notebook switched tracebacks off."""
        outputs = self._outputs
        for output in outputs:
            if output["output_type"] == "stream":
                output["text"] = "".join(output["text"])
        shown = any(output["output_type"] == "error" for output in outputs)
        if error and (always_add or (self._keep and not shown)):
            name, _, value = error.partition(": ")
            outputs.append(
                {"output_type": "error", "ename": name, "evalue": value, "traceback": [error]}
            )
        return outputs

    def _clear_if_asked(self) -> None:
        if self._clear_on_next:
            self._outputs, self._room, self._clear_on_next = [], self._full_room, False
            for shown in self._displays.values():
                shown[:] = [pair for pair in shown if pair[0] is not self]

    def _add_text(self, name: object, text: object) -> None:
        if name not in ("stdout", "stderr") or not isinstance(text, str):
            return
        self._clear_if_asked()
        encoded = text.encode(errors="replace")
        kept = encoded[: max(self._room, 0)]
        self.cut |= len(kept) < len(encoded)
        if not kept:
            return
        self._room -= len(kept)
        if not self._outputs or self._outputs[-1].get("name") != name:
            self._room -= OVERHEAD_BYTES
            self._outputs.append({"output_type": "stream", "name": name, "text": []})
        self._outputs[-1]["text"].append(kept.decode(errors="ignore"))

    def _add_rich(self, text: bytes, display_id: object, update_only: bool) -> None:
        output = json.loads(text, parse_constant=str)
        named = isinstance(display_id, str) and "data" in output
        key = str(display_id)[:200]
        for owner, earlier in self._displays.get(key, []) if named else []:
            if owner._take(len(text) - len(json.dumps(earlier))):
                earlier.update(data=output["data"], metadata=output["metadata"])
        if update_only:
            return
        self._clear_if_asked()
        reserve = 0 if output["output_type"] == "display_data" else RESERVE_BYTES
        if self._take(len(text) + OVERHEAD_BYTES, reserve):
            self._outputs.append(output)
            if named and len(self._displays) < MAX_DISPLAY_IDS:
                shown = [*self._displays.get(key, []), (self, output)]
                self._displays[key] = shown[-MAX_SHOWN_PER_ID:]

    def _take(self, size: int, reserve: int = 0) -> bool:
        if size > self._room + reserve:
            self.cut = True
            return False
        self._room -= size
        return True


def clean_text(text: str) -> str:
    """Without lone surrogates, which cannot be saved as UTF-8."""
    return text.encode(errors="replace").decode()


def nests_too_deep(value: object) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH):
        level = [
            item
            for holder in level
            if isinstance(holder, dict | list)
            for item in (holder.values() if isinstance(holder, dict) else holder)
        ]
        if not level:
            return False
    return True


def _output_json(event: Event) -> bytes | None:
    output = _error(event) if event.get("type") == "error" else _display(event)
    if output is None or nests_too_deep(output):
        return None
    return json.dumps(output, ensure_ascii=False).encode(errors="replace")


def _error(event: Event) -> Output | None:
    name, value, lines = event.get("ename"), event.get("evalue"), event.get("traceback")
    if isinstance(lines, list) and all(isinstance(text, str) for text in (name, value, *lines)):
        return {"output_type": "error", "ename": name, "evalue": value, "traceback": lines}
    return None


def _display(event: Event) -> Output | None:
    kind, data, metadata = event.get("type"), event.get("data"), event.get("metadata")
    if kind not in ("display_data", "update_display_data", "execute_result"):
        return None
    if not isinstance(data, dict):
        return None
    output: Output = {
        "output_type": "display_data",
        "data": {
            mime: content
            for mime, content in data.items()
            if isinstance(content, str) or JSON_TYPE.fullmatch(mime)
        },
        "metadata": metadata if isinstance(metadata, dict) else {},
    }
    if kind == "execute_result":
        count = event.get("execution_count")
        valid = type(count) is int and count >= 0
        output.update(output_type=kind, execution_count=count if valid else None)
    return output
