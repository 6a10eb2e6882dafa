"""Runs the command as `python -m zdoctor`, for environments whose bin folder is not on the PATH."""

import os
import sys

from zdoctor._commands import launcher

if __name__ == "__main__":
    os.execv(launcher(), ["zdoctor", *sys.argv[1:]])
