import io
import time

import pytest
from rich.table import Table

from jobs.command import run_command
from outfit.core.console import EscapingConsole, console, counted, working
from outfit.core.errors import OutfitError


def test_long_work_says_how_far_it_is_in_a_log(capsys, monkeypatch):
    monkeypatch.setattr("outfit.core.console.FIRST_LINE_SECONDS", 0.2)
    said, deadline = "", time.monotonic() + 30
    with working("Reading [b]shop[/b]"):
        for part in counted(range(3), "Parts"):
            while part == 2 and not said and time.monotonic() < deadline:
                time.sleep(0.05)
                said = capsys.readouterr().out
    assert said.startswith("Reading [b]shop[/b]. Parts: 2 of 3 (")


def test_short_work_and_work_that_nobody_shows_are_silent(capsys):
    with working("Reading"):
        pass
    assert list(counted(range(3), "Parts")) == [0, 1, 2]
    assert capsys.readouterr().out == ""


TITLE = "Tee\x1b[2J\x9b1m\u202e é"
ESCAPED_TITLE = r"Tee\x1b[2J\x9b1m\u202e é"


def test_control_characters_are_escaped_in_messages_and_errors(capsys):
    def fail() -> None:
        console.print(f"{TITLE}\r\b\a\nnext")
        raise OutfitError(f"{TITLE}\r")

    with pytest.raises(SystemExit):
        run_command(fail, [])
    assert capsys.readouterr() == (f"{ESCAPED_TITLE}\nnext\n", f"error: {ESCAPED_TITLE}\\r\n")


def test_table_cells_are_escaped_and_styles_are_kept():
    terminal, table = EscapingConsole(file=io.StringIO(), force_terminal=True, color_system="standard"), Table("Title")
    table.add_row(TITLE)
    terminal.print(table)
    output = terminal.file.getvalue()
    assert "\x1b[1m" in output and "\x1b[2J" not in output and "\x9b" not in output and r"Tee\x1b[2J" in output
