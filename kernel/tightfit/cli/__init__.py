"""The command `tightfit FILE MODEL`."""

import importlib.util
import sys
from collections.abc import Sequence

FAILED, MISUSED, INTERRUPTED = 1, 2, 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and give its exit status."""
    if importlib.util.find_spec("click") is None:
        return _complain('the command needs the extra "cli": in a clone, pip install ".[cli]"')
    import click

    from .command import command

    try:
        return command(
            arguments, "tightfit", standalone_mode=False, windows_expand_args=False
        )  # * multiplies
    except click.ClickException as error:
        return _complain(error.format_message())
    except (ValueError, OSError, ImportError) as error:
        return _complain(str(error))
    except click.Abort:
        return INTERRUPTED


def _complain(message: str) -> int:
    print("tightfit:", *(line.strip() for line in message.splitlines()), file=sys.stderr)
    return MISUSED
