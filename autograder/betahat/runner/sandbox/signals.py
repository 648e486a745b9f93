"""Before Linux 6.12 Landlock does not confine signals, so the grader vets each one.

See seccomp_unotify(2). The target is a plain argument, which the sender cannot change once asked.
"""

import errno
import fcntl
import os
import struct
from contextlib import suppress

RECEIVE, SEND = 0xC0502100, 0xC0182101
REQUEST = struct.Struct("QII iIQ 6Q")  # id, pid, flags; call, architecture, address; arguments
RESPONSE = struct.Struct("QqiI")  # id, value, error, flags
CONTINUE = 1


def answer_signal_request(listener: int, group: int) -> None:
    with suppress(FileNotFoundError, InterruptedError):  # the sender died or was interrupted
        fields = REQUEST.unpack(fcntl.ioctl(listener, RECEIVE, bytes(REQUEST.size)))
        (target,) = struct.unpack("i", struct.pack("I", fields[6] & 0xFFFFFFFF))
        error = _objection(target, group)
        fcntl.ioctl(listener, SEND, RESPONSE.pack(fields[0], 0, -error, 0 if error else CONTINUE))


def _objection(target: int, group: int) -> int:
    if target <= 0:
        return 0 if target in (0, -group) else errno.EPERM
    try:
        return 0 if os.getpgid(target) == group else errno.EPERM
    except OSError as error:
        return error.errno or errno.EPERM
