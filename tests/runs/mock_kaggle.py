"""The calls of Kaggle's API that an upload makes, served on 127.0.0.1."""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event

HANG = "hang"


class MockKaggle(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.closing = Event()
        self.left = 3
        self.faults = {}  # by call: a status with its body, or HANG
        self.outcome = {"status": "COMPLETE", "publicScore": "0.12345"}
        self.pending_polls = 1
        self.submissions, self.files, self.calls = [], [], []

    def answer(self, call, body):
        if call == "file":
            self.files.append(body)
            return {}
        request = json.loads(body)
        match call:
            case "IntrospectToken":
                return {"active": True, "username": "nobody"}
            case "GetSubmissionLimits":
                return {"numAllowedNow": self.left}
            case "StartSubmissionUpload":
                return {"token": "blob", "createUrl": f"{self.url}/file"}
            case "CreateSubmission":
                ref = 100 + len(self.submissions)
                row = {"ref": ref, "description": request["submissionDescription"]}
                self.submissions.insert(0, row | {"status": "PENDING"})
                return {"ref": ref, "message": "Successfully submitted"}
            case "ListSubmissions":
                if self.submissions and self.submissions[0]["status"] == "PENDING":
                    self.pending_polls -= 1
                    if self.pending_polls < 0:
                        self.submissions[0] |= self.outcome
                start = 20 * (request["page"] - 1)
                return {"submissions": self.submissions[start : start + 20]}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        call = self.path.rpartition("/")[2]
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.calls.append(call)
        fault = self.server.faults.get(call)
        if fault == HANG:
            self.server.closing.wait()
            return
        status, answer = fault or (200, self.server.answer(call, body))
        content = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_PUT = do_POST

    def log_message(self, *_):
        pass
