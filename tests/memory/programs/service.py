"""The application's own classes, whose objects a test may hold."""

import os
from typing import ClassVar

import requests

CLIENT = requests.Session()


class Order:
    key = None


class Service:
    seen: ClassVar[list] = []
    is_listening = False

    def __init__(self, mailer):
        self.mailer, self.keys = mailer, {}

    def listen(self, signal):
        if not self.is_listening:
            signal.connect(lambda **details: None, weak=False)
            os.environ["LISTENING"] = CLIENT.headers["X-Listening"] = "yes"
            self.is_listening = True

    def notify(self, order):
        self.mailer.send(order)
