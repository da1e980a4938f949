"""How fast metric files are read, and what following one costs."""

import json
import tempfile
import time
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.event_file_writer import EventFileWriter

from autosci.engine.execute.metrics.files.finding import Place
from autosci.engine.execute.metrics.files.follower import FileFollower
from autosci.store.records import Metric

ROWS = [{"step": step, "loss": 1 / (step + 1), "lr": 0.001, "val_loss": 2 / (step + 1)} for step in range(20_000)]
IDLE_LOOKS = 200


def write_files(folder: Path) -> None:
    (folder / "m.json").write_text(json.dumps({"log_history": ROWS}, indent=2))
    (folder / "m.jsonl").write_text("\n".join(map(json.dumps, ROWS)))
    (folder / "m.csv").write_text("\n".join(",".join(map(str, row)) for row in [ROWS[0], *map(dict.values, ROWS)]))
    writer = EventFileWriter(str(folder), max_queue_size=len(ROWS) * 4)
    for name, value in (pair for row in ROWS for pair in row.items()):
        writer.add_event(Event(wall_time=1.0, summary={"value": [{"tag": name, "simple_value": value}]}))
    writer.close()


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        write_files(Path(name))
        for glob in ("m.json", "m.jsonl", "m.csv", "*tfevents*"):
            follower = FileFollower(Metric(name="val_loss", direction="minimize", file=glob), Place(Path(name)))
            began = time.thread_time()
            assert follower.finish().count == len(ROWS)
            read = time.thread_time()
            for _ in range(IDLE_LOOKS):
                follower.look()
            idle = (time.thread_time() - read) / IDLE_LOOKS
            print(f"{glob:12} {4 * len(ROWS) / (read - began):9,.0f} values/s; an idle look takes {idle * 1e3:.2f} ms")


if __name__ == "__main__":
    main()
