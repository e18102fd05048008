"""The `metrics` plugin and command, as Prometheus and promtool see them."""

import contextlib
import http.client
import json
import os
import socket
import subprocess
import urllib.parse

from hosts import PROBE, HostCase, eventually
from support import BUILD, drill

# ./dev unpacks it there. Without that, one on the path will do.
os.environ["PATH"] = f"{BUILD}/prometheus:{os.environ['PATH']}"


def fetch(port, path, method="GET"):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        connection.request(method, path)
        response = connection.getresponse()
        return response.status, response.read().decode()


class Metrics(HostCase):
    def serve(self, *others, isolation="none", **config):
        """Gives the port."""
        self.start({"id": "metrics", "use": "metrics", "isolation": isolation, "config": {"port": 0, **config}}, *others)

        def url():
            plugins = json.loads(self.ask("report", "--json", status=None).stdout or "{}").get("plugins")
            return plugins and plugins[0]["details"].get("url")

        address = urllib.parse.urlsplit(eventually(url))
        self.assertEqual(address.hostname, "127.0.0.1")
        return address.port

    def connect(self, port, sent):
        client = self.enterContext(socket.create_connection(("127.0.0.1", port), timeout=60))
        client.sendall(sent)
        return client

    def test_prometheus_scrapes_it_and_promtool_finds_no_fault(self):
        port = self.serve({"id": "p", "use": PROBE, "isolation": "process"}, drill("bad", config={"start": "fail"}))
        # Prometheus takes 5 s to begin its scrapes.
        target = {"job_name": "host", "scrape_interval": "200ms", "static_configs": [{"targets": [f"127.0.0.1:{port}"]}]}
        with socket.create_server(("127.0.0.1", 0)) as placeholder:
            own_port = placeholder.getsockname()[1]
        log = self.directory / "prometheus.log"
        server = self.launch(
            "prometheus",
            f"--config.file={self.write('prometheus.yml', {'scrape_configs': [target]})}",
            f"--storage.tsdb.path={self.directory}/data",
            f"--web.listen-address=127.0.0.1:{own_port}",
            stderr=self.enterContext(log.open("w")),
        )
        for method, status in [("echo", 0), ("echo", 0), ("fail", 1)]:
            self.call("probe", method, status=status)

        for text in [fetch(port, "/metrics")[1], self.ask("metrics").stdout]:
            self.assertIn("\nbulkhead_call_duration_seconds_bucket{", text)
            checked = subprocess.run(["promtool", "check", "metrics"], input=text, capture_output=True, text=True)
            self.assertEqual((checked.returncode, checked.stdout + checked.stderr), (0, ""))

        def query(expression):
            self.assertIsNone(server.poll(), log.read_text())
            answer = fetch(own_port, "/api/v1/query?" + urllib.parse.urlencode({"query": expression}))[1]
            return json.loads(answer)["data"]["result"]

        eventually(lambda: "Server is ready" in log.read_text() or server.poll() is not None)
        for expression in [
            "up == 1",
            'bulkhead_outcome{outcome="degraded"} == 1',
            'bulkhead_plugin_state{plugin="bad",state="failed"} == 1',
            'bulkhead_call_duration_seconds_count{plugin="p",service="probe",method="echo"} == 2',
            'bulkhead_call_errors_total{method="fail"} == 1',
            'histogram_quantile(0.5, bulkhead_call_duration_seconds_bucket{method="echo"}) > 0',
            'bulkhead_helper_memory_bytes{plugin="p"} > 1e6',
        ]:
            with self.subTest(expression):
                eventually(lambda: query(expression))

    def test_health_follows_the_verdict_of_the_host_also_from_a_helper(self):
        port = self.serve(drill("bad", config={"start": "fail"}), isolation="process", degraded_is_healthy=False)
        self.assertEqual(fetch(port, "/health"), (503, "degraded\n"))
        self.ask("ctl", "disable", "bad")
        self.assertEqual(fetch(port, "/health?verbose"), (200, "ready\n"))
        self.assertIn('bulkhead_plugin_state{plugin="bad",state="disabled"} 1', fetch(port, "/metrics")[1])

    def test_bad_clients_are_refused_and_keep_nobody_out(self):
        port = self.serve(drill("bad", config={"start": "fail"}), timeout_ms=600_000)
        for sent, status in [
            (b"\0\xffgarbage\r\n\r\n", b"400"),
            (b"GET /metrics HTTP/1.1\r\nX: " + b"x" * 20_000, b"431"),
            (b"POST /metrics HTTP/1.1\r\nContent-Length: 99999999\r\n\r\n", b"405"),
            (b"GET /other HTTP/1.1\r\n\r\n", b"404"),
        ]:
            self.assertEqual(self.connect(port, sent).recv(12), b"HTTP/1.1 " + status)
        silent = [self.connect(port, b"GET /met") for _ in range(50)]
        self.assertEqual(fetch(port, "/health"), (200, "degraded\n"))
        self.assertEqual(fetch(port, "/metrics", "HEAD"), (200, ""))
        self.assertLessEqual(self.ask_json("metrics")["plugins"][0]["fds"]["peak"], 12)
        silent[-1].sendall(b"rics HTTP/1.0\r\n\r\n")
        self.assertEqual(silent[-1].recv(12), b"HTTP/1.1 200")

    def test_a_request_may_come_in_any_pieces_and_has_at_most_8_kib(self):
        port = self.serve()
        for sent in [b"GET /health HTTP/1.1\r\nHost: a\r\nX: b\r\n\r\n", b"GET http://a:1/health?b=/c HTTP/1.0\r\n\r\n"]:
            for split in range(1, len(sent)):
                with self.connect(port, sent[:split]) as client:
                    fetch(port, "/health")  # meanwhile the host reads the first piece
                    client.sendall(sent[split:])
                    self.assertEqual(client.recv(12), b"HTTP/1.1 200", sent[:split])
        for size, status in [(8192, b"200"), (8193, b"431")]:
            for head, tail in [(b"GET /health HTTP/1.1\r\nX: ", b"\r\n\r\n"), (b"GET /health?", b" HTTP/1.1\r\n\r\n")]:
                self.assertEqual(self.connect(port, head.ljust(size - len(tail), b"x") + tail).recv(12), b"HTTP/1.1 " + status)

    def test_a_slow_client_is_dropped(self):
        self.assertEqual(self.connect(self.serve(timeout_ms=50), b"").recv(1), b"")
