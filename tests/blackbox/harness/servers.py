"""The servers behind shared caches. Each listens on loopback only, and ends with its `with`."""

import contextlib
import json
import socket
import subprocess
import tempfile
import urllib.error
import urllib.request
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .locations import require_program
from .processes import wait_until

LOOPBACK = "127.0.0.1"
# It needs escaping in a URL, and is easy to search for.
PASSWORD = "s3cr3t/p@ss"
ESCAPED_PASSWORD = "s3cr3t%2Fp%40ss"
TOKEN = "s3cr3t-t0ken"

_NO_PROXY = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def free_ports(count: int) -> list[int]:
    with contextlib.ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server((LOOPBACK, 0))) for _ in range(count)]
        return [opened.getsockname()[1] for opened in sockets]


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


@contextlib.contextmanager
def _serving(
    command: Sequence[object], folder: Path, port: int
) -> Iterator["subprocess.Popen[bytes]"]:
    """The environment is bare, so that no proxy or cloud setting reaches the server."""
    log = folder / "server.log"
    with log.open("w") as output:
        process = subprocess.Popen(
            list(map(str, command)),
            cwd=folder,
            env={"HOME": str(folder)},
            stdout=output,
            stderr=output,
        )
    try:
        wait_until(lambda: process.poll() is not None or _listens(port), f"{command[0]} to listen")
        if process.poll() is not None:
            raise RuntimeError(f"{command[0]} ended: {log.read_text()[-2000:]}")
        yield process
    finally:
        process.kill()
        process.wait()


@contextlib.contextmanager
def _short_folder() -> Iterator[Path]:
    """A socket's path holds only 107 bytes."""
    with tempfile.TemporaryDirectory(prefix="clkiln-") as name:
        yield Path(name)


@dataclass
class Redis:
    port: int
    socket: Path
    process: "subprocess.Popen[bytes]"

    @property
    def url(self) -> str:
        return f"redis://:{ESCAPED_PASSWORD}@{LOOPBACK}:{self.port}"

    def ask(self, *words: object) -> list[str]:
        command = [require_program("redis-cli"), "-s", str(self.socket), *map(str, words)]
        return subprocess.check_output(command, env={"REDISCLI_AUTH": PASSWORD}, text=True).split()


@contextlib.contextmanager
def redis(port: int = 0) -> Iterator[Redis]:
    port = port or free_ports(1)[0]
    with _short_folder() as folder:
        (folder / "redis.conf").write_text(
            f'bind {LOOPBACK}\nport {port}\nunixsocket {folder}/socket\nsave ""\n'
            f"requirepass {PASSWORD}\n"
        )
        with _serving([require_program("redis-server"), "./redis.conf"], folder, port) as process:
            wait_until((folder / "socket").exists, "Redis's socket")
            yield Redis(port, folder / "socket", process)


@dataclass
class Nginx:
    """WebDAV below /open, /basic and /bearer; /moved redirects to /open."""

    port: int
    tls_port: int
    certificate: Path
    root: Path


_NGINX_CONFIGURATION = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {{}}
http {{
  access_log off;
  client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp;
  uwsgi_temp_path tmp; scgi_temp_path tmp;
  server {{
    listen {host}:{port};
    listen {host}:{tls_port} ssl;
    ssl_certificate cert.pem; ssl_certificate_key cert.key;
    root files; dav_methods PUT; create_full_put_path on; client_max_body_size 128m;
    location /basic {{ auth_basic kiln; auth_basic_user_file users; }}
    location /bearer {{ if ($http_authorization != "Bearer {token}") {{ return 401; }} }}
    location ~ ^/moved(.*) {{ return 307 /open$1; }}
  }}
}}
"""


@contextlib.contextmanager
def nginx() -> Iterator[Nginx]:
    port, tls_port = free_ports(2)
    with _short_folder() as folder:
        request = (
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout cert.key "
            f"-out cert.pem -subj /CN=kiln -addext subjectAltName=IP:{LOOPBACK}"
        )
        openssl = require_program("openssl")
        subprocess.run([openssl, *request.split()], cwd=folder, check=True, capture_output=True)
        (folder / "users").write_text(f"kiln:{{PLAIN}}{PASSWORD}\n")
        (folder / "nginx.conf").write_text(
            _NGINX_CONFIGURATION.format(host=LOOPBACK, port=port, tls_port=tls_port, token=TOKEN)
        )
        command = [require_program("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
        with _serving(command, folder, port):
            yield Nginx(port, tls_port, folder / "cert.pem", folder / "files")


@dataclass
class S3:
    """It has the bucket "kiln", which only the keys in `variables` can use."""

    variables: dict[str, str] = field(default_factory=dict)


def _accepts(url: str) -> bool:
    """Whether the filer stores a file, for which all of SeaweedFS must be up."""
    try:
        # Large enough to go to a volume.
        _NO_PROXY.open(
            urllib.request.Request(url, bytes(1 << 16), method="PUT"), timeout=60
        ).close()
    except (urllib.error.URLError, OSError):
        return False
    return True


@contextlib.contextmanager
def seaweedfs() -> Iterator[S3]:
    parts = ["master", "volume", "filer", "s3"]
    names = [f"{part}.port{suffix}" for part in parts for suffix in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    with _short_folder() as folder:
        credentials = [{"accessKey": "kiln", "secretKey": PASSWORD}]
        identity = {"name": "kiln", "credentials": credentials, "actions": ["Admin"]}
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        options = {
            **ports,
            "dir": folder,
            "ip": LOOPBACK,
            "ip.bind": LOOPBACK,
            "master.telemetry": "false",
            "master.raftHashicorp": "true",  # It elects itself in a second; the default takes 15.
            "master.electionTimeout": "1s",
            "master.volumeSizeLimitMB": 64,
            "volume.max": 32,
            "volume.minFreeSpace": 0,
            "filer.localSocket": folder / "filer",
            "s3": "true",
            "s3.config": folder / "s3.json",
            "s3.localSocket": folder / "s3",
            "s3.port.iceberg": 0,
        }
        command = [require_program("weed"), "server", *(f"-{k}={v}" for k, v in options.items())]
        with _serving(command, folder, ports["s3.port"]):
            first_file = f"http://{LOOPBACK}:{ports['filer.port']}/buckets/kiln/first"
            wait_until(lambda: _accepts(first_file), "SeaweedFS to store a file")
            yield S3(
                {
                    "AWS_ENDPOINT_URL": f"http://{LOOPBACK}:{ports['s3.port']}",
                    "AWS_ACCESS_KEY_ID": "kiln",
                    "AWS_SECRET_ACCESS_KEY": PASSWORD,
                }
            )
