"""The calls of Kaggle's API that `upload` and `fetch` make, served on 127.0.0.1."""

import json
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event

HANG = "hang"
KEY = "made-up-key-0123456789"


class MockKaggle(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.closing = Event()
        self.limits = {"numAllowedNow": 3}
        self.faults = {}  # by call: a status with its body and any headers, or HANG
        self.script = defaultdict(list)  # by call: a fault, or None, for each of the next ones
        self.lost_answers = {}  # by call: the fault that is answered after doing the work
        self.unlisted_polls = 0  # listings that lack a new submission
        self.archives = {}  # by slug; the rules of any other competition are not accepted
        self.cut_downloads = 0  # downloads that break off half way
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
                return self.limits
            case "StartSubmissionUpload":
                return {"token": "blob", "createUrl": f"{self.url}/file"}
            case "CreateSubmission":
                ref = 100 + len(self.submissions)
                row = {"ref": ref, "description": request["submissionDescription"]}
                self.submissions.insert(0, row | {"status": "PENDING"})
                return {"ref": ref, "message": "Successfully submitted"}
            case "ListSubmissions":
                if self.unlisted_polls and any(s["status"] == "PENDING" for s in self.submissions):
                    self.unlisted_polls -= 1
                    return {"submissions": self.submissions[1:]}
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
        script = self.server.script[call]
        fault = script.pop(0) if script else self.server.faults.get(call)
        if fault == HANG:
            self.server.closing.wait()
            return
        if call == "DownloadDataFiles" and not fault:
            if (slug := json.loads(body)["competitionName"]) in self.server.archives:
                self.reply(302, b"", {"Location": f"{self.server.url}/{slug}.zip?signed"})
                return
            fault = 403, {"message": "Permission denied"}
        answer = fault or (200, self.server.answer(call, body))
        status, content, *headers = self.server.lost_answers.get(call, answer)
        headers = dict(*headers) | {"Content-Type": "application/json"}
        self.reply(status, json.dumps(content).encode(), headers)

    do_PUT = do_POST

    def do_GET(self):
        archive = self.server.archives[self.path[1:].partition(".")[0]]
        self.server.cut_downloads -= 1
        sent = archive[: len(archive) // 2] if self.server.cut_downloads >= 0 else archive
        self.reply(200, sent, {"Content-Length": len(archive)})

    def reply(self, status, content, headers):
        self.send_response(status)
        for name, value in ({"Content-Length": len(content)} | headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass
