"""The `polycone` command."""

import signal
import sys

from . import _native


def main() -> int:
    """Run the command line and return its exit status."""
    # The command ends its own work on Ctrl-C, and Python would add a traceback.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main(sys.argv)


if __name__ == "__main__":
    sys.exit(main())
