"""Keeps each assignment's overview, so that a page need not wait for thousands of scores."""

import asyncio
import time
from dataclasses import dataclass

from betahat.course.live import LiveCourse, stamp_of
from betahat.workflow.overview import Overview, overview

PATIENCE = 0.3  # seconds that a page waits before it shows the earlier figures, saying so
TRUSTED_SECONDS = 30  # an edit by hand in submitted/ changes no stamp


@dataclass(frozen=True)
class _Known:
    overview: Overview
    stamp: object
    made: float


class Overviews:
    def __init__(self, live: LiveCourse) -> None:
        self._live = live
        self._known: dict[str, _Known] = {}
        self._making: dict[str, asyncio.Task[_Known]] = {}

    async def get(self, name: str, *, wait: bool = False) -> tuple[Overview | None, bool]:
        """The latest overview there is, and whether it is up to date."""
        stamp, known = await asyncio.to_thread(self._stamp, name), self._known.get(name)
        if known and known.stamp == stamp and time.monotonic() < known.made + TRUSTED_SECONDS:
            return known.overview, True
        if wait and name in self._making and not self._making[name].done():
            await asyncio.wait([self._making[name]])  # it may have missed the latest change
            if (known := self._known.get(name)) and known.stamp == stamp:
                return known.overview, True
        joined = name in self._making and not self._making[name].done()
        if not joined:
            self._making[name] = asyncio.create_task(asyncio.to_thread(self._make, name))
        making = self._making[name]
        await asyncio.wait([making], timeout=None if wait else PATIENCE)
        if not making.done():
            return (known.overview if known else None), False
        return making.result().overview, wait or not joined or making.result().stamp == stamp

    def _make(self, name: str) -> _Known:
        stamp = self._stamp(name)
        made = overview(self._live.current(), name)
        self._known[name] = known = _Known(made, stamp, time.monotonic())
        return known

    def _stamp(self, name: str) -> object:
        course = self._live.current()
        with course.store.connection() as connection:
            # The first counts other connections' commits, and the second this one's.
            store = connection.execute("PRAGMA data_version").fetchone(), connection.total_changes
        gradebook = course.nbgrader.gradebook_file
        return store, self._live.stamp(name), stamp_of([gradebook] if gradebook else [])
