"""Runs COStream programs on NumPy arrays.

>>> fir = costream.compile("fir.cos")
>>> y = fir(x)  # A whole stream.
>>> y = fir.push(chunk)  # Or a piece at a time.
"""

from costream._compiler import compile
from costream._errors import CompileError, CompileWarning, Error, Fault
from costream._program import Program, load

__all__ = ["CompileError", "CompileWarning", "Error", "Fault", "Program", "compile", "load"]
