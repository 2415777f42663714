"""A relay in front of the S3 server, which holds a process at an exact request while a test acts."""

import re
import socket
import threading
from contextlib import contextmanager, suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer

from stack.processes import HOST, PATIENCE

_REQUEST = re.compile(rb"([A-Z]+ /[^ ?]*)\S* HTTP/1\.1\r\n")


class Relay(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, upstream):
        super().__init__((HOST, 0), _Pipe)
        self.upstream, self.endpoint = upstream, f"http://{HOST}:{self.server_address[1]}"
        self._lock, self._trap, self._seen = threading.Lock(), None, ""

    @contextmanager
    def at(self, pattern, action, *, then_drop=False):
        """Call action(match) once, as soon as the block's requests match. Each is a line, "METHOD /path"."""
        over, errors = threading.Event(), []

        def act(match):
            try:
                action(match)
            except BaseException as error:
                errors.append(error)
            over.set()
            return not then_drop

        with self._lock:
            self._trap, self._seen = (re.compile(pattern, re.DOTALL), act), ""
        try:
            yield
        finally:
            with self._lock:
                missed, self._trap = self._trap, None
            if not missed:
                over.wait(PATIENCE)
            if errors:
                raise errors[0]
        assert not missed, f"no request matched {pattern}"

    def admits(self, request):
        with self._lock:
            if not self._trap:
                return True
            self._seen += request + "\n"
            pattern, act = self._trap
            if not (match := pattern.search(self._seen)):
                return True
            self._trap = None
        return act(match)


class _Pipe(BaseRequestHandler):
    def handle(self):
        with socket.create_connection((HOST, self.server.upstream)) as upstream, suppress(OSError):
            threading.Thread(target=self.answer, args=[upstream], daemon=True).start()
            while chunk := self.request.recv(1 << 16):
                if (request := _REQUEST.match(chunk)) and not self.server.admits(request[1].decode()):
                    break
                upstream.sendall(chunk)
            upstream.shutdown(socket.SHUT_RDWR)

    def answer(self, upstream):
        with suppress(OSError):
            while chunk := upstream.recv(1 << 16):
                self.request.sendall(chunk)
            self.request.shutdown(socket.SHUT_RDWR)


@contextmanager
def serve(endpoint):
    with Relay(int(endpoint.rpartition(":")[2])) as relay:
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        try:
            yield relay
        finally:
            relay.shutdown()
