"""Starts `weft view` and asks it questions."""
import http.client
import json
import subprocess
import time
from collections import namedtuple
from urllib.parse import parse_qs, urlencode, urlsplit

from harness import TIMEOUT_S, WEFT

Response = namedtuple("Response", "status headers body")


class Viewer:
    """A server for one trace, which a `with` block ends. `address` is the page's."""

    def __init__(self, trace, *options, opens=False, **popen_options):
        command = [WEFT, "view", *([] if opens else ["--no-open"]), *options, trace]
        self.process = subprocess.Popen([str(word) for word in command], text=True,
                                        stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                                        **popen_options)
        self.address = self.process.stdout.readline().strip()
        assert self.address, f"weft view exited {self.process.wait(TIMEOUT_S)}"
        parts = urlsplit(self.address)
        self.port = parts.port
        self.token = parse_qs(parts.query)["token"][0]

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        with self.process:
            self.process.terminate()
            try:
                status = self.process.wait(TIMEOUT_S)
            finally:
                self.process.kill()
        assert failure or status == 0, f"weft view exited {status}"

    def request(self, target, method="GET", headers=None):
        """Send one request as it is, without adding the token."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=TIMEOUT_S)
        try:
            connection.request(method, target, headers=headers or {})
            response = connection.getresponse()
            return Response(response.status, response.headers, response.read())
        finally:
            connection.close()

    def get(self, route, status=200, **parameters):
        """Return the JSON of /api/ROUTE, once it is ready. Write `from` as `from_`."""
        pairs = {name.rstrip("_"): ",".join(map(str, value)) if isinstance(value, list) else value
                 for name, value in parameters.items()}
        target = f"/api/{route}?{urlencode({'token': self.token, **pairs})}"
        deadline = time.monotonic() + TIMEOUT_S
        while (response := self.request(target)).status == 202:
            assert time.monotonic() < deadline, f"{target} had no answer in {TIMEOUT_S} s"
        assert response.status == status, f"{target}: {response.status} {response.body}"
        return json.loads(response.body.decode())

    def function(self, name):
        """Return the number of the function that has this name."""
        found = self.get("search", q=name)
        assert found["functions"][str(found["matches"][0])]["name"] == name
        return found["matches"][0]
