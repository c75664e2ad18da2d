"""Loopback servers that page as each platform's documentation says, and can misbehave."""

import base64
import json
import threading
from contextlib import contextmanager
from datetime import datetime
from email.utils import parsedate_to_datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import vendors

KEY, ACCOUNT = "k3y-s3cret", "AC" + "1" * 32
BASIC = base64.b64encode(f"{ACCOUNT}:{KEY}".encode()).decode()


@contextmanager
def serving(answer, host="127.0.0.1"):
    """`answer` takes the path, the query or body, and the headers. It gives a status and a body."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            url = urlsplit(self.path)
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            asked = json.loads(body) if body else dict(parse_qsl(url.query))
            server.requests.append((url.path, asked, dict(self.headers)))
            status, reply = answer(url.path, asked, self.headers)
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Retry-After", "0")
            self.send_header("Location", reply if status == 302 else "")
            self.end_headers()
            self.wfile.write(reply if isinstance(reply, bytes) else json.dumps(reply).encode())

        do_POST = do_GET  # noqa: N815

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer((host, 0), Handler) as server:
        server.requests, server.url = [], f"http://{host}:{server.server_port}"
        server.handle_error = lambda *_: None
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class Platform:
    """Every third page is empty where the protocol allows that."""

    def __init__(self, name):
        self.name, self.calls, self.audio, self.before = name, {}, None, lambda path: None

    def add(self, number, at, *, ended=True):
        id_ = f"{'RE' if self.name == 'twilio' else 'id'}{number:032x}"
        going = {
            "vapi": {"status": "in-progress", "endedReason": None},
            "retell": {"call_status": "ongoing"},
            "elevenlabs": {"status": "processing"},
            "twilio": {"status": "processing"},
        }
        record = getattr(vendors, self.name)(id_, at, **({} if ended else going[self.name]))
        if self.audio:
            record |= {
                "has_audio": True,
                "stereoRecordingUrl": "https://private.example/a.wav",
                "recording_multi_channel_url": self.audio,
            }
        self.calls[id_] = at, record
        return id_

    def __call__(self, path, asked, headers):
        if {headers["Authorization"], headers["xi-api-key"]}.isdisjoint(
            {KEY, f"Bearer {KEY}", f"Basic {BASIC}"}
        ):
            return 401, {"message": f"bad key {headers['Authorization']} {headers['xi-api-key']}"}
        if forced := self.before(path):
            return forced
        if path.endswith(("-recording", "/audio", ".wav")):
            return (302, self.audio) if self.audio else (404, {})
        if "/Calls/" in path:
            return 200, vendors.TWILIO_CALL
        last = path.removesuffix(".json").rpartition("/")[2]
        if last.startswith(("id", "RE")):
            return (200, self.calls[last][1]) if last in self.calls else (404, {})
        return 200, getattr(self, self.name)(path, asked)

    def newest_first(self, test):
        return [
            record
            for at, record in sorted(self.calls.values(), key=lambda each: -each[0])
            if test(at)
        ]

    def page(self, records, cursor, size):
        start, number = map(int, (cursor or "0:0").split(":"))
        end = start + size * (number % 3 != 1)
        return records[start:end], f"{end}:{number + 1}" if end < len(records) else None

    def vapi(self, _, asked):
        def bound(name, default):
            return datetime.fromisoformat(asked[name]).timestamp() if name in asked else default

        found = self.newest_first(
            lambda at: (
                bound("createdAtGe", 0) <= at <= bound("createdAtLe", 1e12)
                and at < bound("createdAtLt", 1e12)
            )
        )
        return found[: min(1000, int(asked.get("limit", 100)))]

    def retell(self, _, asked):
        since = asked.get("filter_criteria", {}).get("start_timestamp", {"value": 0})["value"]
        found = self.newest_first(lambda at: at * 1000 >= since)[
            :: -1 if asked["sort_order"] == "ascending" else 1
        ]
        items, cursor = self.page(found, asked.get("pagination_key"), asked["limit"])
        items = [{k: v for k, v in each.items() if "transcript" not in k} for each in items]
        return {"items": items, "has_more": bool(cursor), "pagination_key": cursor}

    def elevenlabs(self, _, asked):
        found = self.newest_first(lambda at: at > int(asked.get("call_start_after_unix", 0)))
        items, cursor = self.page(found, asked.get("cursor"), min(100, int(asked["page_size"])))
        items = [
            {key: each[key] for key in ("conversation_id", "agent_id", "status")}
            | {key: each["metadata"][key] for key in ("start_time_unix_secs", "call_duration_secs")}
            | {"message_count": 3, "call_successful": "unknown"}
            for each in items
        ]
        return {"conversations": items, "has_more": bool(cursor), "next_cursor": cursor}

    def twilio(self, path, asked):
        found = [
            each
            for each in self.newest_first(bool)
            if f"{parsedate_to_datetime(each['date_created']):%Y-%m-%d}"
            >= asked.get("DateCreated>", "")
        ]
        items, cursor = self.page(found, asked.get("PageToken"), int(asked["PageSize"]))
        following = cursor and f"{path}?{urlencode(asked | {'PageToken': cursor})}"
        return {
            "recordings": items,
            "next_page_uri": following,
            "page_size": len(items),
            "uri": path,
        }
