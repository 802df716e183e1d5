"""The same as `manet test`."""

import sys

from manet.cli import main

if __name__ == "__main__":
    sys.exit(main(["test", *sys.argv[1:]]))
