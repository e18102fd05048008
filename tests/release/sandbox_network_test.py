"""Grants of hosts, with unchanged clients. The test moves into a network of its own, in which it is the
name server and every web server."""

import ctypes
import http.server
import os
import shutil
import socket
import ssl
import struct
import tempfile
import threading
import unittest
from pathlib import Path

from support import run
from tool_case import ToolCase

NEW_MOUNTS, NEW_USERS, NEW_NETWORK = 0x20000, 0x10000000, 0x40000000
RECORDS = {
    "api.example.com": ["203.0.113.1", "2001:db8::1"],
    "other.example.com": ["203.0.113.2"],
    "six.example.org": ["2001:db8::2"],
    "inner.example.org": ["10.0.0.1"],
    "slow.example.org": ["203.0.113.1"],
}
NODE = os.path.realpath(shutil.which("node"))
asked = []
slow_one_may_go = threading.Event()


def answer(server, query, client):
    end = query.index(0, 12)
    labels, rest = [], query[12:end]
    while rest:
        size = rest[0] + 1
        labels.append(rest[1:size].decode().lower())
        rest = rest[size:]
    name = ".".join(labels)
    asked.append(name)
    if name.startswith("slow."):
        slow_one_may_go.wait()
    (kind,) = struct.unpack_from("!H", query, end + 1)
    family = {1: socket.AF_INET, 28: socket.AF_INET6}.get(kind)
    found = [socket.inet_pton(family, each) for each in RECORDS.get(name, []) if family and (":" in each) == (kind == 28)]
    records = b"".join(struct.pack("!HHHIH", 0xC00C, kind, 1, 0, len(each)) + each for each in found)
    question = query[12:][: end + 5 - 12]
    server.sendto(query[:2] + struct.pack("!5H", 0x8180 if name in RECORDS else 0x8183, 1, len(found), 0, 0) + question + records, client)


def serve_names(server):
    while True:
        threading.Thread(target=answer, args=(server, *server.recvfrom(512)), daemon=True).start()


class Page(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/release":
            slow_one_may_go.set()
        body = f"hello from {self.headers['Host']}".encode()
        self.send_response(200)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class WebServer(http.server.ThreadingHTTPServer):
    address_family = socket.AF_INET6

    def server_bind(self):
        self.socket.bind(self.server_address)


def enter_own_network(files):
    user, group = os.getuid(), os.getgid()
    if ctypes.CDLL(None).unshare(NEW_USERS | NEW_MOUNTS | NEW_NETWORK) != 0:
        raise unittest.SkipTest("it needs a user namespace")
    for name, text in [("setgroups", "deny"), ("uid_map", f"0 {user} 1"), ("gid_map", f"0 {group} 1")]:
        Path("/proc/self", name).write_text(text)
    ip = shutil.which("ip", path=f"{os.environ['PATH']}:/sbin:/usr/sbin")
    run(ip, "link", "set", "lo", "up")
    for address in {address for addresses in RECORDS.values() for address in addresses}:
        run(ip, "address", "add", address, "dev", "lo", *(["nodad"] if ":" in address else []))
    for name, text in [("resolv.conf", "nameserver 127.0.0.53\noptions timeout:30\n"), ("nsswitch.conf", "hosts: files dns\n")]:
        (files / name).write_text(text)
        run("mount", "--bind", files / name, f"/etc/{name}")


def setUpModule():
    global FILES, AUTHORITY
    FILES = Path(unittest.enterModuleContext(tempfile.TemporaryDirectory()))
    AUTHORITY = str(FILES / "certificate")
    enter_own_network(FILES)
    names = ",".join(f"DNS:{name}" for name in RECORDS)
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", FILES / "key"]
    run("openssl", "req", "-x509", *key, "-subj", "/CN=test", "-addext", f"subjectAltName={names}", "-out", AUTHORITY)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(AUTHORITY, FILES / "key")
    web = WebServer(("::", 443), Page)
    web.socket = tls.wrap_socket(web.socket, server_side=True, do_handshake_on_connect=False)
    name_server = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    name_server.bind(("127.0.0.53", 53))
    threading.Thread(target=web.serve_forever, daemon=True).start()
    threading.Thread(target=serve_names, args=(name_server,), daemon=True).start()


def curl(host, path=""):
    return f"curl -q --noproxy '*' -sS --max-time 60 --cacert {AUTHORITY} https://{host}/{path}"


def node(program):
    return f'NODE_EXTRA_CA_CERTS={AUTHORITY} {NODE} -e "{program}"'


class Hosts(ToolCase):
    def setUp(self):
        super().setUp()
        asked.clear()

    def shell(self, connect, script):
        sandbox = connect and {"connect": connect, "read": [AUTHORITY, NODE], "spawn": True}
        return self.call(sandbox, "shell", script=script)

    def check_same(self, script, expected):
        for connect in [False, ["api.example.com:443", "*.example.org:443"]]:
            self.assertEqual(self.shell(connect, script), expected + "status 0")
            self.assertNotIn("sandbox", self.log.replace("sandboxed_tool", ""))

    def test_curl(self):
        script = f"{curl('api.example.com')} -4; {curl('api.example.com')} -6; {curl('six.example.org')}"
        self.check_same(script, 2 * "hello from api.example.com" + "hello from six.example.org")

    def test_python(self):
        for host in ["api.example.com", "six.example.org"]:
            for sandbox in [False, {"connect": f"{host}:443", "read": AUTHORITY}]:
                self.assertEqual(self.call(sandbox, "get", url=f"https://{host}/", authority=AUTHORITY), f"hello from {host}")
                self.assertNotIn("does not let", self.log)

    def test_node(self):
        self.check_same(node("fetch('https://api.example.com/').then(answer => answer.text()).then(console.log)"), "hello from api.example.com\n")
        self.check_same(node("dns.promises.resolve4('api.example.com').then(found => console.log(found[0]))"), "203.0.113.1\n")

    def test_another_name_is_not_looked_up(self):
        self.assertIn("Could not resolve host", self.shell("api.example.com:443", curl("other.example.com")))
        self.assertIn("does not let it look up other.example.com", self.log)
        self.assertEqual(asked, [])

    def test_nor_is_its_address_reached(self):
        script = curl("other.example.com") + " --resolve other.example.com:443:203.0.113.2"
        self.assertIn("status 7", self.shell("api.example.com:443", script))
        self.assertIn("does not let it connect to 203.0.113.2:443", self.log)
        self.assertIn("hello", self.shell("203.0.113.2:443", script))

    def test_only_a_plain_name_reaches_a_private_address(self):
        self.assertIn("status 6", self.shell("*.example.org:443", curl("inner.example.org")))
        self.assertIn('"inner.example.org:443"', self.log)
        self.assertIn("hello", self.shell("inner.example.org:443", curl("inner.example.org")))

    def test_a_slow_look_up_holds_up_no_other(self):
        """The slow one is answered only once the other request has come."""
        script = f"{curl('slow.example.org')} & sleep 0.5; {curl('six.example.org', 'release')} >/dev/null; wait $!"
        self.assertEqual(self.shell("*.example.org:443", script), "hello from slow.example.orgstatus 0")


class ChangesOfTheSystem(ToolCase):
    def mount(self, source, target):
        run("mount", "--bind", source, target)
        self.addCleanup(run, "umount", target)

    def meanwhile(self, change):
        """Gives a pipe. Once the plugin has written to it, the change is made, and then it can be read."""
        os.mkfifo(turn := self.directory / "turn")

        def take_turn():
            turn.read_text()
            change()
            turn.write_text("")

        threading.Thread(target=take_turn, daemon=True).start()
        return str(turn)

    def test_names_follow_the_resolver(self):
        self.mount(self.write("dead.conf", "nameserver 127.0.0.55\n"), "/etc/resolv.conf")
        turn = self.meanwhile(lambda: self.mount(self.write("alive.conf", "nameserver 127.0.0.53\n"), "/etc/resolv.conf"))
        script = f"{curl('api.example.com')} 2>/dev/null || echo none; : >{turn}; cat {turn}; {curl('api.example.com')}"
        sandbox = {"connect": "api.example.com:443", "read": AUTHORITY, "write": turn, "spawn": True}
        self.assertEqual(self.call(sandbox, "shell", script=script), "none\nhello from api.example.comstatus 0")

    def test_a_file_that_is_replaced_stays_readable(self):
        (new := self.write("services", "new")).chmod(0o644)
        turn = self.meanwhile(lambda: self.mount(new, "/etc/services"))
        self.assertEqual(self.call({"write": turn, "spawn": True}, "read_later", turn=turn, path="/etc/services"), ["new", "new"])

    def test_a_link_among_the_certificates_is_followed_to_a_public_file(self):
        (certificates := self.directory / "certs").mkdir()
        for name, mode in [("public", 0o644), ("private", 0o600)]:
            (target := self.write(f"elsewhere/{name}", name)).chmod(mode)
            (certificates / name).symlink_to(target)
        self.mount(certificates, "/etc/ssl/certs")
        output = self.call({"connect": 443, "spawn": True}, "shell", script="cd /etc/ssl/certs; cat public private")
        self.assertRegex(output, "^publiccat: private: Permission denied")
