"""The `manet` command: arguments and messages only."""

import io
import sys
from collections.abc import Sequence

import manet
from manet.cli.arguments import build_parser


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # On Windows, a pipe cannot hold every label.
            stream.reconfigure(errors="backslashreplace")
    arguments = vars(build_parser().parse_args(argv))
    # A function that takes any number of paths takes them, and what precedes them, by position.
    first = [arguments.pop(key) for key in ("config", "model", "results") if key in arguments]
    paths = [
        path
        for key in ("runs", "inputs", "codings", "corrections")
        for path in arguments.pop(key, [])
    ]
    try:
        result = getattr(manet, arguments.pop("command"))(*first, *paths, **arguments)
    except (manet.ManetError, OSError) as error:
        print(error, file=sys.stderr)
        return 1
    except ImportError as error:
        if "libGL" not in str(error):
            raise
        print("OpenCV needs libGL: apt-get install libgl1 libglib2.0-0", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 1 if getattr(result, "failures", None) else 0
