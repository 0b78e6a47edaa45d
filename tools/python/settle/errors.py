"""What Settle raises. Each message is the one that the command line prints."""


class SettleError(Exception):
    """The base of Settle's own exceptions."""


class CompileError(SettleError):
    """A fault in the program, with its file, line and column."""


class ConvergenceError(SettleError):
    """A sample did not reach a fixed point, in a forward or a backward solve."""


class DataError(SettleError, ValueError):
    """A fault in a file or an array."""


class UsageError(SettleError, ValueError):
    """A fault in the options of a call."""


class SettleWarning(UserWarning):
    """Something doubtful in a program or a checkpoint, or samples that were left out."""
