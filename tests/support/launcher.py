"""Stands in for `python`: has the fork server run the command with this process's streams,
folder and environment, passes signals on, and ends with the command's status."""

import marshal
import os
import signal
import socket
import sys

address, *arguments = sys.argv[1:]
with socket.socket(socket.AF_UNIX) as connection:
    connection.connect(address)
    socket.send_fds(connection, [b"."], [0, 1, 2])
    connection.sendall(marshal.dumps((arguments, os.getcwd(), dict(os.environ))))  # noqa: PTH109
    replies = connection.makefile("rb")
    pid = marshal.load(replies)
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda received, _: os.kill(pid, received))
    status = marshal.load(replies)
sys.exit(status if status >= 0 else 128 - status)
