from typing import Any


class Error(RuntimeError):
    """The compiler, the device or the machine failed."""


class CompileError(Error):
    """The program does not compile. The message holds the compiler's diagnostics."""


class CompileWarning(UserWarning):
    """The compiler's warnings about a program."""


class Fault(Error):
    """The program indexed outside an array or divided by zero. The message names the line."""

    #: What the failed call gave before the fault.
    output: Any = None
