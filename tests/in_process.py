"""Commands without a new interpreter, whose imports take longer than a small job."""

import io
import sys
from contextlib import chdir, redirect_stdout
from unittest.mock import patch

import pytest

from spicesim.cli.app import app


def command(folder, *arguments, status=0):
    """Run a command in `folder`, insist on its exit status, and return what it printed. Its errors are raised."""
    words, printed = ["spicesim", *map(str, arguments)], io.StringIO()
    with chdir(folder), patch.object(sys, "argv", words), redirect_stdout(printed), pytest.raises(SystemExit) as ending:
        app()
    assert ending.value.code == status
    return printed.getvalue()
