"""What every child process guarantees."""

import subprocess
import sys

import psutil
import pytest
from processes import wait_until

from adversem_core.errors import Paused
from adversem_core.processes import ChildProcess

CHILD = """
import subprocess, sys, time
from adversem_core.errors import Paused
from adversem_core.processes import ParentConnection
with ParentConnection() as parent:
    for code in parent:
        exec(code)
"""
UNGUARDED_SCRIPT = f"""
import time
from adversem_core.processes import ChildProcess
open("starts", "a").write("x")
child = ChildProcess(["-c", {CHILD!r}])
child.send("parent.send('busy'); time.sleep(600)")
child.receive()
print(child.process.pid, flush=True)
time.sleep(600)
"""


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_child_ends_with_a_killed_parent_whose_script_it_never_ran(tmp_path):
    (tmp_path / "script.py").write_text(UNGUARDED_SCRIPT)
    command = [sys.executable, "script.py"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as parent:
        child = int(parent.stdout.readline())
        parent.kill()
    wait_until(lambda: has_ended(child))
    assert (tmp_path / "starts").read_text() == "x"


def test_a_hang_is_killed_with_what_it_started():
    with ChildProcess(["-c", CHILD]) as child:
        child.send("parent.send(subprocess.Popen(['sleep', '600']).pid); time.sleep(600)")
        grandchild = child.receive()
        with pytest.raises(TimeoutError):
            child.receive(0.05)
    assert child.process.returncode
    wait_until(lambda: has_ended(grandchild))


def test_an_error_keeps_its_kind_and_the_working_folder_shadows_no_package(tmp_path):
    (tmp_path / "adversem_core").mkdir()
    (tmp_path / "adversem_core" / "__init__.py").write_text("raise SystemExit(9)")
    with ChildProcess(["-c", CHILD], cwd=tmp_path) as child:
        child.send("print('chatter', flush=True); raise Paused('At the cap.')")
        with pytest.raises(Paused, match="At the cap"):
            child.receive()
        assert (list(child), child.process.returncode) == ([], 1)
