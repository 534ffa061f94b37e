import io
import re
import threading
import time

import pytest

from lacunet.core import progress


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("stream_type", "quiet", "is_shown"),
    [(Terminal, False, True), (Terminal, True, False), (io.StringIO, False, False)],
)
def test_progress_shows_on_a_terminal_unless_quiet(stream_type, quiet, is_shown, monkeypatch):
    monkeypatch.setattr("sys.stderr", errors := stream_type())
    monkeypatch.setattr(progress, "_DELAY_SECONDS", 0)
    monkeypatch.setenv("TERM", "xterm")
    with progress.suppress_progress(quiet), progress.track_stage("Counting", 2) as advance:
        advance(1)
        for _ in range(200 if is_shown else 5):
            if "50%" not in errors.getvalue():
                time.sleep(0.02)
    assert bool(re.search("Counting.*50%", errors.getvalue())) == is_shown
    assert not any(isinstance(thread, threading.Timer) for thread in threading.enumerate())
