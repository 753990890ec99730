"""The same as `mpp train`."""

import sys

from mpp.cli import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
