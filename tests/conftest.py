import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")
# A shell starts a background job with Ctrl-C ignored, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def _private_temporary_folder(tmp_path_factory):
    """Failed simulations keep their decks; those that the tests provoke go where pytest clears them."""
    tempfile.tempdir = os.environ["TMPDIR"] = str(tmp_path_factory.mktemp("temporary"))


@pytest.fixture(scope="session")
def shared():
    """The folder of papers and public images beside the checkout; they may not be committed."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("needs the public images and reference values in ../shared")
    return folder


@pytest.fixture
def cli(tmp_path):
    """Run the real command in an empty folder, and insist on its exit status and on no traceback."""

    def run(*arguments, status=0, env=None):
        command = [sys.executable, "-m", "spicesim", *map(str, arguments)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, env=env)
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == status, done.stdout + done.stderr
        return done

    return run
