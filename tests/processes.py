"""Ports and waiting, for tests that start servers."""

import socket
import time


def free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [held.getsockname()[1] for held in sockets]
    for held in sockets:
        held.close()
    return ports


def wait_for(condition, seconds=120, pause=0.1):
    """The first true value. A server that is not up yet counts as false."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        try:
            if value := condition():
                return value
        except OSError:
            pass
        time.sleep(pause)
    raise TimeoutError(f"Waited {seconds} s for {condition}")
