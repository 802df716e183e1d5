"""The same as `manet train`."""

import sys

from manet.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
