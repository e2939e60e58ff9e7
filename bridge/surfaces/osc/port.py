"""The UDP socket: a bounded inbox on the way in, replies and subscribers on the way out."""

import ipaddress
import socket
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import count, islice
from typing import Any

import ifaddr
from pythonosc.osc_message_builder import build_msg

from hcdmg.bridge.surfaces.osc.packets import MOST_IN_BUNDLE, read_message, split_packet
from hcdmg.engine.cli import printable
from hcdmg.engine.errors import UserError
from hcdmg.presets import ControlError
from hcdmg.presets.controls import PREFIX, Control

type Address = tuple[str, int]
LARGEST_PACKET = 65_535
INBOX_SIZE, INBOX_VALUES = 1024, 100_000
MOST_SUBSCRIBERS = 8
ERRORS_A_SECOND = 20


@dataclass(frozen=True)
class Request:
    time: float
    control: Control
    values: tuple[Any, ...]
    sender: str


class OscPort:
    def __init__(self, host: str, port: int, reply_port: int, wake: Callable[[], None]) -> None:
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        try:
            self._socket.bind((host, port))
        except (OSError, UnicodeError) as error:
            self._socket.close()
            raise UserError(f"OSC cannot listen on {host}:{port} ({error}); try another --osc-port") from error
        self.host, self.port = self._socket.getsockname()
        self._reply_port, self._wake = reply_port, wake
        self.subscribers: OrderedDict[Address, None] = OrderedDict()
        self._reply_ports: dict[str, int] = {}
        self._inbox: OrderedDict[object, Request] = OrderedDict()
        self._waiting_values = 0
        self._lock, self._numbers, self._actions = threading.Lock(), count(), 0
        self._errors = (0, 0)  # a second, and how many were sent in it
        threading.Thread(target=self._listen, daemon=True).start()

    @property
    def address_to_type(self) -> str:
        """What another device should send to."""
        hosts = [self.host]
        if ipaddress.ip_address(self.host).is_unspecified:
            own = [str(address.ip) for adapter in ifaddr.get_adapters() for address in adapter.ips if address.is_IPv4]
            hosts = [host for host in own if not ipaddress.ip_address(host).is_loopback] or own
        return " or ".join(f"{host}:{self.port}" for host in hosts)

    def _listen(self) -> None:
        while self._socket.fileno() >= 0:
            with suppress(OSError):  # Windows reports here that an earlier reply found nobody
                packet, (sender, port) = self._socket.recvfrom(LARGEST_PACKET)
                if port != self.port or not packet.startswith(PREFIX.encode() + b"error"):  # never quarrel with a twin
                    self._accept(packet, sender)

    def _accept(self, packet: bytes, sender: str) -> None:
        try:
            messages = list(islice(split_packet(packet), MOST_IN_BUNDLE))
        except ControlError as error:
            self.refuse(sender, error)
            return
        for message in messages:
            try:
                if meant := read_message(message):
                    self._post(Request(time.perf_counter(), *meant, sender))
            except ControlError as error:
                self.refuse(sender, error)

    def _post(self, request: Request) -> None:
        """Of a fader's moves only the latest waits, unless an action came between them."""
        self._actions += not request.control.changes
        key = (request.control.name, self._actions) if request.control.glides else next(self._numbers)
        with self._lock:
            was_empty, replaced = not self._inbox, self._inbox.pop(key, None)
            self._waiting_values -= len(replaced.values) if replaced else 0
            if len(self._inbox) >= INBOX_SIZE or self._waiting_values > INBOX_VALUES:
                raise ControlError("too many messages; this one was dropped")
            self._inbox[key] = request
            self._waiting_values += len(request.values)
        if was_empty:
            self._wake()

    @property
    def waiting(self) -> bool:
        return bool(self._inbox)

    def next_request(self) -> Request:
        with self._lock:
            _, request = self._inbox.popitem(last=False)
            self._waiting_values -= len(request.values)
        return request

    def subscribe(self, sender: str, port: int | None = None) -> Address:
        if port == self.port:
            raise ControlError(f"port {port} is the one that the bridge listens on")
        address = (sender, port or self._reply_port)
        self.subscribers[address] = None
        self.subscribers.move_to_end(address)
        if len(self.subscribers) > MOST_SUBSCRIBERS:
            self.subscribers.popitem(last=False)
        self._reply_ports = dict(self.subscribers.keys())
        return address

    def address_of(self, sender: str) -> Address:
        return sender, self._reply_ports.get(sender, self._reply_port)

    def refuse(self, sender: str, cause: object) -> None:
        second = int(time.perf_counter())
        self._errors = (second, self._errors[1] + 1 if second == self._errors[0] else 1)
        if self._errors[1] <= ERRORS_A_SECOND:
            self.send([self.address_of(sender)], "error", printable(cause))

    def send(self, addresses: Iterable[Address], name: str, *values: Any) -> None:
        packet = None
        for address in addresses:
            packet = packet or build_msg(PREFIX + name, list(values)).dgram
            with suppress(OSError):
                self._socket.sendto(packet, getattr(socket, "MSG_DONTWAIT", 0), address)

    def close(self) -> None:
        self._socket.close()
