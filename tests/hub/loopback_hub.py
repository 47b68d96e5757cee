"""As much of the Hub's HTTP interface as huggingface_hub needs to push small files and fetch them, in memory."""

import base64
import hashlib
import json
import re
import socket
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

import yaml

TOKEN = "hf_" + "loopbackOnly" * 3
USER = "me"


@dataclass
class Repo:
    branches: dict = field(default_factory=lambda: {"main": {".gitattributes": b""}})
    private: bool = False
    commits: list = field(default_factory=list)

    @property
    def files(self):
        return self.branches["main"]

    def sha(self, revision):
        return hashlib.sha1(repr(self.branches[revision]).encode()).hexdigest()


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.reset()

    def reset(self):
        self.repos, self.requests = {}, []
        self.faults = {}  # part of a path -> the status to answer with, or "drop"


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def answer(self, status, content, **headers):
        body = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content_Length": len(body), "Content_Type": "application/json", **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def missing(self, what):
        self.answer(404, {"error": f"{what} not found"}, X_Error_Code=f"{what}NotFound")

    def do_GET(self):
        hub, url = self.server, urlsplit(self.path)
        hub.requests.append((self.command, url.path))
        fault = next((fault for part, fault in hub.faults.items() if part in url.path), None)
        if fault == "drop":
            return self.connection.shutdown(socket.SHUT_RDWR)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        given = self.headers.get("Authorization")
        if fault or (self.command == "POST" and given != f"Bearer {TOKEN}"):
            # Quoting the header is the worst that a server or a proxy could do with a token.
            return self.answer(fault or 401, {"error": f"refused\n{given}"})
        if url.path == "/api/repos/create":
            return self.create(json.loads(body))
        if url.path == "/api/validate-yaml":
            metadata = yaml.safe_load(json.loads(body)["content"].split("---\n")[1])
            errors = [{"message": f'"{tag}" is not allowed'} for tag in metadata["tags"] if tag.startswith("refused")]
            return self.answer(400 if errors else 200, {"errors": errors})

        name, action, revision, path = re.fullmatch(
            r"(?:/api/models)?/([^/]+/[^/]+)/?([^/]*)/?([^/]*)/?(.*)", url.path
        ).groups()
        repo = hub.repos.get(name)
        if repo is None or (repo.private and given != f"Bearer {TOKEN}"):
            return self.missing("Repo")
        revision = unquote(revision) or "main"
        if action == "branch":
            repo.branches.setdefault(revision, dict(repo.files))
            return self.answer(200, {})
        revision = next((branch for branch in repo.branches if revision in (branch, repo.sha(branch))), None)
        if revision is None:
            return self.missing("Revision")
        if action == "commit":
            return self.commit(name, repo, revision, body, "create_pr" in parse_qs(url.query))
        if action == "preupload":
            modes = [{**file, "uploadMode": "regular", "shouldIgnore": False} for file in json.loads(body)["files"]]
            return self.answer(200, {"files": modes})
        return self.read(name, repo, action, revision, unquote(path))

    do_HEAD = do_POST = do_GET

    def create(self, request):
        name = f"{request.get('organization') or USER}/{request['name']}"
        if not name.startswith(f"{USER}/"):
            return self.answer(403, {"error": "You don't have the rights to create a model under this namespace"})
        status = 409 if name in self.server.repos else 200
        private = bool(request.get("private")) or request.get("visibility") == "private"
        self.server.repos.setdefault(name, Repo(private=private))
        return self.answer(status, {"url": f"{self.server.url}/{name}"})

    def read(self, name, repo, action, revision, path):
        files, sha = repo.branches[revision], repo.sha(revision)
        if action == "resolve":
            if path not in files:
                return self.missing("Entry")
            return self.answer(200, files[path], ETag=f'"{hashlib.sha1(files[path]).hexdigest()}"', X_Repo_Commit=sha)
        if action == "tree":
            listed = [
                {"type": "file", "path": file, "size": len(content), "oid": hashlib.sha1(content).hexdigest()}
                for file, content in files.items()
                if file.startswith(path)
            ]
            return self.answer(200, listed) if listed else self.missing("Entry")
        siblings = [{"rfilename": file} for file in files]
        return self.answer(200, {"id": name, "sha": sha, "private": repo.private, "siblings": siblings, "tags": []})

    def commit(self, name, repo, revision, body, is_pull_request):
        header, *operations = map(json.loads, body.splitlines())
        files = dict(repo.branches[revision])
        for operation in operations:
            if operation["key"] == "deletedFile":
                del files[operation["value"]["path"]]
            else:
                files[operation["value"]["path"]] = base64.b64decode(operation["value"]["content"])
        revision = "refs/pr/1" if is_pull_request else revision
        repo.branches[revision] = files
        repo.commits.append(header["value"])
        page, sha = f"{self.server.url}/{name}", repo.sha(revision)
        pull_request = f"{page}/discussions/1" if is_pull_request else None
        self.answer(200, {"commitUrl": f"{page}/commit/{sha}", "commitOid": sha, "pullRequestUrl": pull_request})
