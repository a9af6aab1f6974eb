import os

from numba.core import event

from sorites.base import jit


def test_a_terminal_is_told_once_that_kernels_compile(monkeypatch, capsys):
    monkeypatch.setitem(event._registered, "numba:compile", [])
    monkeypatch.setattr(os, "isatty", lambda _: True)
    jit._announce_compiling.cache_clear()
    double = jit.kernel()(eval("lambda x: 2 * x"))  # with no file, it is never cached
    assert (double(1), double(1.5)) == (2, 3)
    assert capsys.readouterr().err.count("Compiling") == 1
