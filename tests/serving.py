"""`manet review` in a process of its own, on loopback."""

import signal
import subprocess
import sys
from contextlib import contextmanager


@contextmanager
def served(*arguments, kill=False):
    """The page's address. The server ends as with Ctrl+C, or is killed."""
    program = "import sys, manet.cli; sys.exit(manet.cli.main())"
    command = [sys.executable, "-c", program, *map(str, arguments), "--no-browser"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, preexec_fn=_hear_ctrl_c
    ) as server:
        try:
            yield next(line for line in server.stdout if line.startswith("Open ")).split()[1]
        finally:
            server.send_signal(signal.SIGKILL if kill else signal.SIGINT)
            server.communicate(timeout=60)


def _hear_ctrl_c():
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # A shell's background jobs ignore it.
