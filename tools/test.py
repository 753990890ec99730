"""The same as `mpp test`."""

import sys

from mpp.cli import main

if __name__ == "__main__":
    main(["test", *sys.argv[1:]])
