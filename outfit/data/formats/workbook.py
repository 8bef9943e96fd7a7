"""xlsx, xlsb, xls and ods workbooks.

Calamine copies a shared string into every cell that uses it, and aborts the process if an allocation fails. It
therefore runs in a subprocess with memory and CPU limits: see `workbook_worker`.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import IO, Any

from outfit.core.errors import OutfitError
from outfit.data.formats.cells import Row
from outfit.data.formats.limits import MB, SizeGuard, build_limit_error, format_megabytes
from outfit.data.formats.rows import HEADER_SEARCH_ROWS, Layout, build_from_rows
from outfit.data.sheet import Findings, Sheet

ZIP_SIGNATURE, XLS_SIGNATURE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
# Calamine needs 1.1 GB for an xls sheet with a cell in its last row and column.
WORKER_BASE_BYTES = 1_200 * MB
WORKER_BYTES_PER_UNPACKED_BYTE = 8
WORKER_BASE_SECONDS = 15
WORKER_UNPACKED_BYTES_PER_SECOND = 2 * MB


def read_workbook(guard: SizeGuard, file: IO[bytes], layout: Layout, findings: Findings) -> Sheet:
    with _start_worker(guard, file) as worker:
        sheet_names = worker.receive()

        def rank_sheet(sheet_name: str) -> tuple[int, int]:
            head = worker.read_rows(sheet_name, HEADER_SEARCH_ROWS)
            return max((layout.rank_header(cells) for _, cells in head), default=(0, 0))

        if not sheet_names:
            raise OutfitError(f"{guard.name} is empty.")
        if layout.sheet and layout.sheet not in sheet_names:
            raise OutfitError(f'{guard.name} has no sheet "{layout.sheet}". Its sheets are: {", ".join(sheet_names)}.')
        selected = layout.sheet or sheet_names[0]
        if len(sheet_names) > 1 and not layout.sheet:
            selected = max(sheet_names, key=rank_sheet)
            findings.notes.append(
                f'Of the {len(sheet_names)} sheets in {guard.name}, "{selected}" was read. `sheet:` names another.'
            )
        return build_from_rows(guard, worker.read_rows(selected), layout, findings, is_delimited=False)


class _WorkerClient:
    def __init__(self, process: subprocess.Popen[str], name: str, max_bytes: int, max_seconds: int) -> None:
        assert process.stdin and process.stdout
        self._process, self._requests, self._responses = process, process.stdin, process.stdout
        self._name, self._max_bytes, self._max_seconds = name, max_bytes, max_seconds

    def read_rows(self, sheet_name: str, max_rows: int | None = None) -> Iterator[Row]:
        """Yield the non-empty rows of a sheet. The iterator must be exhausted before the next call."""
        print(json.dumps([sheet_name, max_rows]), file=self._requests, flush=True)
        while rows := self.receive():
            yield from rows

    def receive(self) -> Any:
        if not (response := self._responses.readline()).endswith("\n"):
            if self._process.wait() in (-signal.SIGXCPU, -signal.SIGKILL):
                limit = f"{self._max_seconds:,} CPU seconds"
            else:
                limit = f"{format_megabytes(self._max_bytes)} of memory"
            raise build_limit_error(self._name, "reading the workbook", limit, "Save the sheet as CSV.")
        if isinstance(message := json.loads(response), dict):
            raise OutfitError(message["error"])
        return message


@contextmanager
def _start_worker(guard: SizeGuard, file: IO[bytes]) -> Iterator[_WorkerClient]:
    with tempfile.NamedTemporaryFile() as copy:
        shutil.copyfileobj(file, copy)
        copy.flush()
        unpacked_bytes = copy.tell()
        copy.seek(0)
        # `zipfile.is_zipfile` also accepts an xls file that embeds a theme.
        if is_zip := copy.read(len(ZIP_SIGNATURE)) == ZIP_SIGNATURE:
            with zipfile.ZipFile(copy) as archive:
                unpacked_bytes = sum(member.file_size for member in archive.infolist())
        guard.check_expanded_size(unpacked_bytes)
        limits = guard.limits
        max_bytes = min(limits.max_worker_bytes, WORKER_BASE_BYTES + WORKER_BYTES_PER_UNPACKED_BYTE * unpacked_bytes)
        max_seconds = min(
            limits.max_worker_seconds, WORKER_BASE_SECONDS + unpacked_bytes // WORKER_UNPACKED_BYTES_PER_SECOND
        )
        arguments = json.dumps([copy.name, is_zip, asdict(guard), max_bytes, max_seconds])
        with subprocess.Popen(
            [sys.executable, "-P", "-m", "outfit.data.formats.workbook_worker", arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            encoding="ascii",
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        ) as process:
            try:
                yield _WorkerClient(process, guard.name, max_bytes, max_seconds)
            finally:
                process.kill()
