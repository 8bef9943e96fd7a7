"""Training curves for TensorBoard."""

import tempfile
import time
from pathlib import Path

from tensorboardX.event_file_writer import EventsWriter
from tensorboardX.proto.event_pb2 import Event
from tensorboardX.proto.summary_pb2 import Summary

from outfit.storage.files import write_bytes
from outfit.training.history import History


def log_epochs(folder: str, history: History, start: int = 0) -> None:
    """Log the epochs from `start` on. Each gets its own file: S3 cannot append, and a repeated epoch overwrites."""
    for number, metrics in enumerate(history[start:], start + 1):
        values = [Summary.Value(tag=name, simple_value=value) for name, value in metrics.items()]
        with tempfile.TemporaryDirectory() as scratch:
            writer = EventsWriter(f"{scratch}/events")
            writer.write_event(Event(wall_time=time.time(), step=number, summary=Summary(value=values)))
            writer.close()
            write_bytes(f"{folder}/events.out.tfevents.{number:06}", next(Path(scratch).iterdir()).read_bytes())
