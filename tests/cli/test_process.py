import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = """
import atexit, sys
from sessiongraph import plugins
from sessiongraph.cli.process import run_to_exit

def command():
    global left_open
    atexit.register(print, "handler", end="")
    left_open = open("left-open.txt", "w")
    left_open.write("kept")
    plugins.imported += {plugins}
    print("output", end=" ")
    sys.exit({status})

run_to_exit(command)
"""


@pytest.mark.parametrize(("status", "plugins"), [(0, []), (3, []), (0, ["mine.py"])])
def test_a_quick_exit_keeps_output_status_and_a_plugins_files(status, plugins):
    line = [sys.executable, "-c", SCRIPT.format(status=status, plugins=plugins)]
    done = subprocess.run(line, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (status, "output handler")
    assert Path("left-open.txt").read_text() == ("kept" if status or plugins else "")
