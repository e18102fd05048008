"""The published schemas against what the runtime really writes and accepts."""

import json
import re

import yaml
from jsonschema import Draft202012Validator

from support import BUILD, COMMAND, SOURCE, Case, drill, run


def load(name):
    schema = json.loads((SOURCE / "schemas" / f"{name}.schema.json").read_text())
    Draft202012Validator.check_schema(schema)
    return schema


def closed(schema):
    """Users must tolerate new keys, but here one that the schema does not describe is a fault."""
    if not isinstance(schema, dict):
        return schema
    copy = {key: closed(value) for key, value in schema.items()}
    return {**copy, "additionalProperties": False} if "properties" in schema else copy


CONFIG = load("config")
REPORT = load("report")


class Reports(Case):
    def check(self, report, outcome):
        Draft202012Validator(closed(REPORT)).validate(report)
        self.assertEqual(report["outcome"], outcome)

    def test_of_the_example_server_live_and_stored(self):
        self.check(self.boot(BUILD / "examples/session-server/bulkhead.yaml"), "degraded")
        self.check(json.loads(run(COMMAND, "report", "--home", self.home, "--json").stdout), "degraded")

    def test_of_every_kind_of_trouble(self):
        plugins = [
            drill("apart", isolation="process", config={"hold_fds": 2}),
            drill("confined", isolation="process", sandbox={"connect": [9], "best_effort": True}),
            drill("crashes", isolation="process", config={"start": "crash"}),
            drill("hangs", start_timeout="20ms", config={"start": "hang"}),
            drill("off", disabled=True),
            drill("waits", needs=["off"]),
            drill("egg", needs=["hen"]),
            drill("hen", needs=["egg"]),
            {"id": "absent", "use": "./absent.so"},
        ]
        self.check(self.boot({"descriptors": {"ceiling": 200}, "plugins": plugins}), "degraded")
        self.check(self.boot({"plugins": [drill("a", required=True, config={"start": "fail"})]}), "failed")
        self.check(self.boot({"plugins": 7}), "failed")
        self.check(self.boot({"plugin_folders": [str(SOURCE / "dev")]}), "degraded")
        self.check(self.boot({"plugins": []}), "ready")

    def test_of_a_host_that_died_and_of_the_next(self):
        config = self.write("crash.yaml", json.dumps({"plugins": [drill("a", config={"then": "crash"})]}))
        run(COMMAND, "boot", config, "--home", self.home, status=None)
        self.check(json.loads(run(COMMAND, "report", "--home", self.home, "--json").stdout), "failed")
        self.check(self.boot({"plugins": []}), "ready")

    def test_a_wrong_report_is_refused(self):
        report = self.boot({"plugins": [drill("a")]})
        report["plugins"][0]["state"] = "asleep"
        self.assertFalse(Draft202012Validator(REPORT).is_valid(report))


class Configs(Case):
    def accepted(self, config):
        """By the schema, and by the runtime."""
        return Draft202012Validator(CONFIG).is_valid(config), self.boot(config)["cause"] is None

    def test_the_examples_are_valid(self):
        paths = [*SOURCE.glob("examples/*/*.yaml"), SOURCE / "tools/bulkhead/new/scaffold/bulkhead.yaml"]
        self.assertGreater(len(paths), 5)
        for path in paths:
            Draft202012Validator(CONFIG).validate(yaml.safe_load(path.read_text()))

    def test_it_has_the_keys_that_the_runtime_knows(self):
        top, entry = CONFIG["properties"], CONFIG["properties"]["plugins"]["items"]["properties"]
        for keys, config in [
            (top, {"?": 1}),
            (top["descriptors"]["properties"], {"descriptors": {"?": 1}, "plugins": []}),
            (entry, {"plugins": [drill("a", **{"?": 1})]}),
            (entry["fds"]["properties"], {"plugins": [drill("a", fds={"?": 1})]}),
        ]:
            known = re.sub("^use one of ", "", self.boot(config)["cause"]["fix"]).split(", ")
            self.assertCountEqual(keys, known)

    def test_both_accept(self):
        for keys in [
            {"start_timeout": "1.5 s", "stop_timeout": "2m", "restart_delay": "250ms"},
            {"isolation": "process", "memory_limit": "2GiB", "heartbeat_timeout": "1h"},
            {"isolation": "process", "cpu_limit": "50%", "sandbox": {"listen": [80, "53/udp"], "env": "LANG"}},
            {"restart": "on-failure", "max_restarts": 0, "max_jobs": 256, "max_children": 1},
            {"isolation": "process", "memory_limit": "1.5G", "start_timeout": "1m30s"},
            {"needs": "é", "restart": "always", "memory_limit": "off", "x-owner": [1]},
            {"required": None, "fds": None, "needs": None, "config": None, "sandbox": None},
        ]:
            config = {"version": 1, "watchdog": "off", "plugins": [drill("é", disabled=True, **keys)]}
            self.assertEqual(self.accepted(config), (True, True), keys)

    def test_both_refuse(self):
        entries = [
            {"id": "@a"},
            {"id": "a b"},
            {"use": ""},
            {"required": "yes"},
            {"start_timeout": 5},
            {"start_timeout": "5"},
            {"isolation": "thread"},
            {"fds": {"limit": -1}},
            {"max_jobs": 0},
            {"isolation": None},
            {"fds": {"limit": None}},
            {"needs": {"b": 1}},
            {"config": []},
            {"isolation": "process", "sandbox": {"spawn": "yes"}},
            {"isolation": "process", "memory_limit": "1 lot"},
        ]
        configs = [{"plugins": [{**drill("a"), **keys}]} for keys in entries]
        for config in [*configs, {"version": 2, "plugins": []}, {"watchdog": True, "plugins": []}]:
            self.assertEqual(self.accepted(config), (False, False), config)
