"""A stand-in for DataPipe and for Prolific's last page, on the loopback interface. It also serves a folder.

Posts to /api/data/ get the replies of `script` in turn, each (status, body) or LOST, and after that are stored.
"""

import json
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

# The file is stored, but the reply never arrives.
LOST = object()


class _Handler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def _reply(self, status, body):
        content = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        self.send_header("Access-Control-Allow-Origin", "*")
        self.send_header("Access-Control-Allow-Headers", "Content-Type")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def do_GET(self):
        # Its time is in whole seconds, and a test may rewrite a page within one.
        del self.headers["If-Modified-Since"]
        super().do_GET()

    def do_OPTIONS(self):
        self._reply(204, "")

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.headers["Content-Type"] != "application/json" or not request.get("experimentID"):
            self._reply(400, {"error": "MISSING_PARAMETER"})
        elif self.path == "/api/condition/":
            self._reply(*self.server.next_condition())
        elif (reply := self.server.receive(request)) is not LOST:
            self._reply(*reply)


class PipeServer(ThreadingHTTPServer):
    def __init__(self, folder, conditions):
        super().__init__(("127.0.0.1", 0), partial(_Handler, directory=folder))
        self.pages = f"http://127.0.0.1:{self.server_port}"
        # Another origin than the pages', as the real one is.
        self.api = f"http://localhost:{self.server_port}/api"
        self.conditions, self.drawn = conditions, 0
        self.script, self.requests, self.files = [], [], {}

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def next_condition(self):
        if not self.conditions:
            return 400, {"error": "CONDITION_ASSIGNMENT_NOT_ACTIVE"}
        self.drawn += 1
        return 200, {"message": "Success", "condition": (self.drawn - 1) % self.conditions}

    def receive(self, request):
        self.requests.append(request)
        step = self.script.pop(0) if self.script else None
        if step not in (None, LOST):
            return step
        trials = json.loads(request["data"])
        # With Psych-DS metadata on, it takes nothing but an array.
        if not isinstance(trials, list) or not all("trial_type" in trial for trial in trials):
            return 400, {"error": "INVALID_DATA"}
        if request["filename"] in self.files:
            return 400, {"error": "FILE_EXISTS"}
        self.files[request["filename"]] = request["data"]
        return step or (201, {"message": "Success"})
