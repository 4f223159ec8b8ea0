"""Under `farpickle run`, a long save shows how far it has come."""

import os
import subprocess
import sys

import pytest


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a terminal")
@pytest.mark.long
def test_only_a_terminal_sees_the_bars(processes):
    script = processes.write(
        "job.py",
        """
        import io, time, farpickle
        class Slow(io.BytesIO):
            def write(self, data): return time.sleep(0.3 * (len(data) > 9999)) or super().write(data)
            def read(self, size): return time.sleep(2.2 * (size > 1 << 22)) or super().read(size)
        farpickle.save(bytes(9 << 20), file := Slow())
        farpickle.load(Slow(file.getvalue()))
        """,
    )
    command = [sys.executable, "-m", "farpickle", "run", script]
    screen, terminal = os.openpty()
    with subprocess.Popen(command, stderr=terminal) as shown:
        assert subprocess.run(command, stderr=subprocess.PIPE, check=True).stderr == b""
    text = os.read(screen, 1 << 16)
    os.close(screen)
    os.close(terminal)
    assert (shown.returncode, b"Saving" in text, b"Loading" in text) == (0, True, True)
