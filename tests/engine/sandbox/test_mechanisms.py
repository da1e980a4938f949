import os
import shutil

import pytest

from autosci.engine.errors import UsageError
from autosci.engine.sandbox.confining import landlock
from autosci.engine.sandbox.confining.landlock import Support
from autosci.engine.sandbox.mechanisms import choose_mechanism
from autosci.store.records import Sandbox


@pytest.fixture
def broken_bubblewrap(tmp_path):
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'bwrap: no user namespaces' >&2; exit 1\n")
    (tmp_path / "bwrap").chmod(0o755)
    return {"PATH": str(tmp_path)}


@pytest.mark.parametrize("mechanism", ["bubblewrap"])
def test_bubblewrap_is_preferred(machine):
    assert choose_mechanism(Sandbox(), os.environ) == ("bubblewrap", None)


def test_landlock_is_next_and_says_what_an_older_kernel_lacks(broken_bubblewrap, monkeypatch):
    monkeypatch.setattr(landlock, "support", lambda: Support(9, True))
    assert choose_mechanism(Sandbox(), broken_bubblewrap) == ("landlock", None)
    monkeypatch.setattr(landlock, "support", lambda: Support(4, False))
    mechanism, warning = choose_mechanism(Sandbox(), broken_bubblewrap)
    assert mechanism == "landlock"
    assert all(gap in warning for gap in ("signal", "Unix sockets", "no loopback"))


def test_without_either_there_is_a_warning_unless_one_was_named(broken_bubblewrap, monkeypatch):
    monkeypatch.setattr(landlock, "support", lambda: Support(1, False, "it is too old"))
    mechanism, warning = choose_mechanism(Sandbox(), broken_bubblewrap)
    assert mechanism == "none"
    assert "install bubblewrap" in warning
    for named, problem in [("bubblewrap", "no user namespaces"), ("landlock", "too old")]:
        with pytest.raises(UsageError, match=problem):
            choose_mechanism(Sandbox(mechanism=named), broken_bubblewrap)


@pytest.mark.parametrize(("mechanism", "user"), [("landlock", "current")])
def test_a_job_whose_mechanism_has_gone_does_not_run_without_it(machine):
    machine.kernel = Support(0, False, "this kernel does not offer it")
    ending, log = machine.run("echo > ran")
    assert (ending.status, (machine.workspace / "ran").exists()) == (127, False)
    assert "sandbox could not be set up" in log


@pytest.mark.gpu
@pytest.mark.parametrize("user", ["current"])
def test_a_real_card_can_be_used(machine):
    if not shutil.which("nvidia-smi"):
        pytest.skip("there is no NVIDIA card")
    code = """
import ctypes
cuda, context, memory = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p(), ctypes.c_uint64()
assert cuda.cuInit(0) == 0
assert cuda.cuCtxCreate_v2(ctypes.byref(context), 0, 0) == 0
assert cuda.cuMemAlloc_v2(ctypes.byref(memory), ctypes.c_size_t(1 << 20)) == 0
"""
    libraries = {"LD_LIBRARY_PATH": os.environ.get("LD_LIBRARY_PATH", "")}
    assert "GPU 0" in machine.output(f"nvidia-smi -L && {machine.script(code)}", environment=libraries)
