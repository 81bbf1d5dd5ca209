"""A library whose objects call back from threads. It is copied to a folder of installed packages."""

import socket
import threading
import time
from contextlib import suppress

kept = {}  # no restore reaches it


class Client:
    def __init__(self, callback):
        self.callback, self.stop = callback, threading.Event()
        self.thread = threading.Thread(target=self.run, name="library", daemon=True)
        self.thread.start()

    def run(self):
        while True:
            self.wait()
            self.callback()


class Poller(Client):
    def wait(self):
        time.sleep(5)


class Scheduler(Client):
    def wait(self):
        self.stop.wait(5)


class Subscriber(Client):
    def run(self):
        self.socket, other_end = socket.socketpair()
        with self.socket, other_end:
            super().run()

    def wait(self):
        self.socket.recv(1)


class Stubborn(Client):
    def run(self):
        while True:
            with suppress(BaseException):
                time.sleep(600)


def poll(callback):
    def run():
        while True:
            time.sleep(5)
            callback()

    threading.Thread(target=run, name="library", daemon=True).start()
