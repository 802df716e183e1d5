"""The `manet` command: arguments and messages only."""

import sys
from collections.abc import Sequence

import manet
from manet.cli.arguments import build_parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = vars(build_parser().parse_args(argv))
    # A function that takes any number of runs takes them, and a config before them, by position.
    runs = arguments.pop("runs", [])
    first = [arguments.pop("config")] if "config" in arguments else []
    try:
        getattr(manet, arguments.pop("command"))(*first, *runs, **arguments)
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
    return 0
