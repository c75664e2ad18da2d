"""A real PostgreSQL and a real S3 server, on loopback, for as long as the tests run."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
import time
import urllib.request
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path


def free_ports(count):
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in held]


def until(test, seconds=60):
    """What `test` gives, once that is true."""
    deadline = time.monotonic() + seconds
    while not (found := test()):
        assert time.monotonic() < deadline, f"it did not happen in {seconds} s"
        time.sleep(0.05)
    return found


class Postgres:
    def __init__(self, folder, *, synced):
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"))
        found = shutil.which("pg_ctl") or (debian and debian[-1])
        assert found, "install PostgreSQL"
        self.programs, self.folder, [self.port] = Path(found).parent, folder, free_ports(1)
        self.user = "postgres" if os.geteuid() == 0 else None  # it will not run as root
        if self.user:
            shutil.chown(folder, self.user)
        # A locale other than C, as most servers have, orders text in another way.
        locale = "--locale=C.UTF-8", "--locale-provider=icu", "--icu-locale=en-US"
        self.run("initdb", "-U", "postgres", "-A", "trust", "--no-sync", *locale)
        self.options = f"-p {self.port} -k {folder} -h 127.0.0.1 -N 300" + " -F" * (not synced)

    def run(self, program, *words):
        command = [self.programs / program, "-D", self.folder / "data", *words]
        subprocess.run(
            command, check=True, user=self.user, cwd=self.folder, stdout=subprocess.DEVNULL
        )

    def start(self):
        self.run("pg_ctl", "start", "-w", "-l", self.folder / "log", "-o", self.options)

    def crash(self):
        self.run("pg_ctl", "stop", "-m", "immediate")

    def address(self, name):
        return f"postgresql://postgres:pa55word@127.0.0.1:{self.port}/{name}"

    def database(self, like=""):
        """The address of a new one, which is empty or a copy."""
        import psycopg

        with psycopg.connect(self.address("postgres"), autocommit=True) as connection:
            name, template = f"d{secrets.token_hex(6)}", like.rpartition("/")[2] or "template0"
            ended = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s"
            connection.execute(ended, [template])
            connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return self.address(name)


@contextmanager
def postgres(*, synced=False):
    with tempfile.TemporaryDirectory() as folder:
        server = Postgres(Path(folder), synced=synced)
        server.start()
        try:
            yield server
        finally:
            server.crash()


@contextmanager
def seaweed():
    """The variables that lead to it. It has the bucket `calls`."""
    names = [
        f"-{part}.port{kind}"
        for part in ("master", "volume", "filer", "s3")
        for kind in ("", ".grpc")
    ]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    url = f"http://127.0.0.1:{ports['-s3.port']}"
    keys = {"AWS_ACCESS_KEY_ID": "tester", "AWS_SECRET_ACCESS_KEY": "s3cret-of-the-bucket"}

    def has_bucket():
        made = urllib.request.Request(
            f"http://127.0.0.1:{ports['-filer.port']}/buckets/calls/", method="POST"
        )
        with suppress(OSError):
            socket.create_connection(("127.0.0.1", ports["-s3.port"])).close()
            return urllib.request.urlopen(made)

    with tempfile.TemporaryDirectory() as folder:
        words = ["weed", "server", "-s3", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", f"-dir={folder}"]
        words += ["-master.volumeSizeLimitMB=64", "-volume.max=100", "-s3.port.iceberg=0"]
        words += ["-master.telemetry=false", *(f"{name}={port}" for name, port in ports.items())]
        with subprocess.Popen(
            words,
            cwd=folder,
            env=os.environ | keys,
            stderr=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
        ) as server:
            try:
                until(has_bucket)
                yield keys | {"AWS_ENDPOINT_URL": url, "AWS_REGION": "us-east-1"}
            finally:
                server.kill()
