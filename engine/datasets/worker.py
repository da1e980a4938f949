"""The child process of a report. A `Request` comes on standard input, and `News` go out, one a line."""

import hashlib
import os
import resource
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from autosci.engine.children import limit_own_memory
from autosci.engine.datasets.files.walking import Walk
from autosci.engine.datasets.limits import MOST_MEMORY
from autosci.engine.datasets.request import News, Request, Surveyed
from autosci.engine.datasets.survey import Survey, walk_of
from autosci.engine.datasets.tables.source import Database, Reader, connect
from autosci.engine.errors import UsageError
from autosci.engine.files import replacing
from autosci.engine.text import storable

_HEARTBEAT = 0.3
_CACHED_REPORTS = 200


class _Voice:
    """Its heartbeat also ends the process once the engine is gone."""

    def __init__(self, database: Database) -> None:
        self._database, self._lock = database, threading.Lock()
        self._latest, self._end = News(step="listing the files"), 0.0
        threading.Thread(target=self._beat, daemon=True).start()

    def tell(self, step: str, start: float, end: float, file: str | None) -> None:
        is_new, self._end = step != self._latest.step, end
        self._latest = News(step=step, done=start, file=file)
        if is_new:
            self.say(self._latest)

    def say(self, news: News) -> None:
        with self._lock:
            try:
                sys.stdout.buffer.write(news.model_dump_json().encode() + b"\n")
                sys.stdout.buffer.flush()
            except BrokenPipeError:
                os._exit(1)
            if news.result or news.error:
                os._exit(0)

    def _beat(self) -> None:
        while True:
            time.sleep(_HEARTBEAT)
            latest, share = self._latest, max(0.0, self._database.query_progress()) / 100
            self.say(latest.but(done=latest.done + share * (self._end - latest.done)))


def _cached(request: Request, walk: Walk) -> Path | None:
    if not request.cache:
        return None
    # Not by where the files lie, since each run has its own copy of the small ones.
    digest = hashlib.sha256(request.but(places={}, withheld=[]).model_dump_json().encode())
    for code in sorted(Path(__file__).parent.rglob("*.py")):
        digest.update(code.read_bytes())
    for file in walk.files:
        digest.update(ascii((file.name, file.size, file.changed)).encode())
    return Path(request.cache, f"{digest.hexdigest()}.json")


def _keep(surveyed: Surveyed, file: Path) -> None:
    with suppress(OSError):
        file.parent.mkdir(mode=0o700, exist_ok=True)
        with replacing(file) as stream:
            stream.write(surveyed.model_dump_json().encode())
        for old in sorted(file.parent.iterdir(), key=lambda old: old.stat().st_mtime)[:-_CACHED_REPORTS]:
            old.unlink()


def _surveyed(request: Request, database: Database, voice: _Voice) -> Surveyed:
    walk = walk_of(request)
    if file := _cached(request, walk):
        with suppress(OSError, ValueError):
            return Surveyed.model_validate_json(file.read_bytes())
    surveyed = Survey(Reader(database, request.hints), request, walk, voice.tell).run()
    if file:
        _keep(surveyed, file)
    return surveyed


def main() -> None:
    request = Request.model_validate_json(sys.stdin.buffer.read())
    limit_own_memory(MOST_MEMORY)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if request.is_background:
        os.nice(15)
    voice = _Voice(database := connect())
    try:
        voice.say(News(result=_surveyed(request, database, voice)))
    except UsageError as error:
        voice.say(News(error=storable(str(error))))


if __name__ == "__main__":
    main()
