"""The `polycone` command."""

import sys

from . import _native


def main() -> int:
    """Run the command line and return its exit status."""
    return _native.main(sys.argv)


if __name__ == "__main__":
    sys.exit(main())
