"""A PostgreSQL server of our own, on the loopback address and in a temporary folder."""

import glob
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

# With the marks that a URL must encode.
PASSWORD = "made-up@for/tests"


def programs():
    """The folder of the server's programs, which Debian keeps off the path. None without one."""
    found = shutil.which("initdb") or max(glob.glob("/usr/lib/postgresql/*/bin/initdb"), default="")
    return Path(found).resolve().parent if found else None


@contextmanager
def local_postgres():
    """Gives its URL."""
    # PostgreSQL refuses to run as root.
    user = "postgres" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="brierly-postgres-") as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            words = [programs() / program, "-D", "data", *arguments]
            subprocess.run(words, check=True, cwd=folder, user=user, stdout=subprocess.DEVNULL)

        Path(folder, "password").write_text(PASSWORD)
        run("initdb", "--no-sync", "-U", "tester", "-A", "scram-sha-256", "--pwfile", "password")
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        run("pg_ctl", "start", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k '' -F")
        try:
            yield f"postgresql://tester:{quote(PASSWORD, safe='')}@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "stop", "-m", "immediate")


def execute(url, statements):
    subprocess.run([programs() / "psql", "-Xq", url, "-c", statements], check=True)
