"""`python -m clkiln` is the command, for where pip's folder of programs is not on PATH."""

import os
import signal
import sys

from . import _command

if __name__ == "__main__":
    # Python ignores these, and the command and all that it runs would inherit that.
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    try:
        command = _command.find()
        os.execv(command, [command, *sys.argv[1:]])
    except (_command.Error, OSError) as error:
        sys.exit(f"clkiln: {error}")
