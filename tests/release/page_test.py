"""`report --html`, as headless Chromium lays it out."""

import html
import json
import os
import re
import shutil

from copier_case import CopierCase
from support import COMMAND, drill, run

HOSTILE = "\"'></title></svg><script>document.title='pwned'</script><img/src=x>&amp;"

# The page has no script and allows none, so a page around it does the measuring.
INSPECTOR = """<!doctype html><meta charset="utf-8"><iframe width="1000" height="800"></iframe><pre></pre>
<script>
const frame = document.querySelector('iframe')
frame.onload = () => {
  const page = frame.contentDocument
  const all = selector => [...page.querySelectorAll(selector)]
  const box = element => element.getBoundingClientRect().toJSON()
  const rows = id => Object.fromEntries(all(`#${id} tr[data-state]`).map(row => [
    row.cells[0].textContent,
    {track: box(row.querySelector('.track')), bars: [...row.querySelectorAll('i')].map(box)}]))
  document.querySelector('pre').textContent = JSON.stringify({
    title: page.title,
    verdict: page.querySelector('h1').innerText,
    text: page.body.innerText,
    sections: all('section').sort((a, b) => box(a).top - box(b).top).map(section => section.id),
    causes: all('article').map(article => article.innerText),
    graphs: all('article').map(article => [...article.querySelectorAll('g title')].map(title => title.textContent)),
    open: all('#plugins > .scroll tr[data-state]').map(row => [...row.cells].map(cell => cell.innerText)),
    folded: all('#plugins details tr[data-state]').length,
    clipped: all('.scroll').filter(part => part.scrollWidth > part.clientWidth).length,
    boxes: Object.fromEntries(all('svg g').map(group =>
      [group.querySelector('title').textContent, box(group.querySelector('rect'))])),
    arrows: all('svg path[marker-end]').length,
    code: all('article code').map(code => code.textContent),
    colours: Object.fromEntries(all('#plugins tr[data-state]').map(row =>
      [row.cells[0].textContent, getComputedStyle(row.cells[1]).color])),
    tables: Object.fromEntries(all('section').map(section => [section.id,
      [...section.querySelectorAll('tr')].slice(1).map(row => [...row.cells].map(cell => cell.textContent))])),
    timeline: rows('timeline'),
    descriptors: rows('descriptors'),
    active: all('script, img, link, iframe, object, a, [src], [href], [onload], [onerror]').length,
    overflow: page.documentElement.scrollWidth > page.documentElement.clientWidth,
  })
}
frame.srcdoc = PAGE
</script>"""


class Page(CopierCase):
    def render(self):
        page = run(COMMAND, "report", "--home", self.home, "--html").stdout
        self.assertNotRegex(page, r"url\([^#]|@import")
        path = self.write("outer.html", INSPECTOR.replace("PAGE", json.dumps(page).replace("<", "\\u003c")))
        browser = shutil.which("chromium") or shutil.which("chromium-browser")
        self.assertIsNotNone(browser, "chromium is not on the path")
        flags = """--headless --disable-gpu --disable-quic --no-first-run --disable-sync --dump-dom
            --disable-background-networking --disable-component-update""".split()
        flags += ["--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={self.directory}/profile"]
        flags += ["--no-sandbox"] if os.geteuid() == 0 else []
        dom = run(browser, *flags, path.as_uri()).stdout
        return json.loads(html.unescape(re.search("<pre>(.*?)</pre>", dom, re.DOTALL)[1]))

    def test_it_shows_verdict_causes_graph_timeline_and_quotas(self):
        plugins = [
            drill("store", fds={"limit": 8}, config={"hold_fds": 2}),
            drill("search", needs=["store"], start_timeout="50ms", config={"start": "hang"}),
            drill("search-ui", needs=["search", "store"]),
            drill("egg", needs=["hen"]),
            drill("hen", needs=["egg"]),
        ]
        report = self.boot({"plugins": plugins})
        page = self.render()
        self.assertRegex(page["verdict"], "^degraded: 1 of 5 plugins active in ")
        self.assertEqual(page["sections"], ["causes", "plugins", "timeline", "descriptors", "events"])
        cause = report["plugins"][1]["cause"]
        for part in ["search (optional) failed", cause["message"], "Blocks: search-ui", cause["fix"]]:
            self.assertIn(part.replace("`", ""), page["causes"][0])
        quoted = re.findall("`(.*?)`", cause["message"] + cause["fix"])
        self.assertIn("disabled: true", quoted)
        self.assertEqual(page["code"][:len(quoted)], quoted)

        self.assertEqual(page["graphs"], [["search", "search-ui"], [], []])
        self.assertEqual(page["arrows"], 1)
        self.assertLess(page["boxes"]["search"]["right"], page["boxes"]["search-ui"]["left"])
        self.assertEqual([row[0] for row in page["open"]][3:], ["search-ui", "store"])

        search, row = report["plugins"][1], page["timeline"]["search"]
        share = row["bars"][0]["width"] / row["track"]["width"]
        self.assertAlmostEqual(share, search["start_ms"] / report["boot_ms"], delta=0.02)
        row = page["descriptors"]["store"]
        self.assertAlmostEqual(row["bars"][-1]["width"] / row["track"]["width"], 2 / 8, delta=0.01)
        self.assertFalse(page["overflow"])

    def test_with_500_plugins_it_draws_what_is_blocked_and_folds_the_healthy(self):
        tree = [drill(f"w{number}", needs=[f"w{number // 3}" if number else "root"]) for number in range(100)]
        healthy = [drill(f"p{number}") for number in range(399)]
        report = self.boot({"plugins": [*healthy, *tree, drill("root", config={"start": "fail"})]})
        report["plugins"][200]["usage"].update(calls=1234, errors=56, loop_ms=7800)
        next(self.home.glob(".bulkhead/reports/*.json")).write_text(json.dumps(report))
        page = self.render()
        (names,) = page["graphs"]
        self.assertLess(len(names), 25)
        self.assertEqual(sum(int(name.split()[0]) if name.endswith(" more") else 1 for name in names), 101)
        self.assertEqual([row[0] for row in page["open"][:2]], ["root", "p200"])
        self.assertEqual(page["open"][1][2:5], ["1234", "56", "7.8 s"])
        self.assertEqual((len(page["open"]), page["folded"]), (6, 494))
        self.assertEqual(page["clipped"], 0)

    def test_a_small_host_in_which_nothing_is_blocked_gets_the_whole_graph(self):
        plugins = [drill("store"), drill("search", needs=["store"]), drill("ui", needs=["search", "store"]),
                   drill("egg", needs=["hen"]), drill("hen", needs=["egg"])]
        report = self.boot({"plugins": plugins})
        page = self.render()
        boxes = page["boxes"]
        self.assertEqual(page["arrows"], sum(len(plugin["needs"]) for plugin in report["plugins"]))
        self.assertLess(boxes["store"]["right"], boxes["search"]["left"])
        self.assertLess(boxes["search"]["right"], boxes["ui"]["left"])
        self.assertEqual(len({(box["left"], box["top"]) for box in boxes.values()}), 5)

    def test_it_shows_crashes_pools_methods_and_calls_and_no_graph_without_an_arrow(self):
        host = self.start(self.copier("pool", instances=2), self.copier("refuses"), drill("quiet"))
        document = self.write("<img src=x>`a`", "")
        self.call("copier@pool", "doze")
        self.call("copier@refuses", "copy", status=1)
        self.ask("ctl", "call", "copier@pool", "crash", "--lend", f"input={document}", status=1)
        self.call("copier@pool", "echo")
        host.terminate()
        host.wait()
        page = self.render()
        tables = page["tables"]
        self.assertEqual(page["sections"][:7], ["incidents", "plugins", "pools", "methods", "failed-calls", "slowest-calls", "timeline"])
        self.assertRegex(page["causes"][0], "^refuses runs, but its only call failed")
        self.assertRegex(page["causes"][1], "(?s)^pool last lost an instance at .*SIGSEGV.*parse_header")
        self.assertEqual(page["colours"]["pool"], page["colours"]["quiet"])
        self.assertNotEqual(page["colours"]["refuses"], page["colours"]["quiet"])
        self.assertEqual([(row[0], row[1], row[7]) for row in tables["pools"]], [("pool", "2", "1")])
        methods = {row[1]: row[2:] for row in tables["methods"]}
        self.assertEqual(methods["copier.crash"][:2], ["1", "1 (100%)"])
        self.assertRegex(" ".join(methods["copier.doze"]), r"^1  (\d{3} ms|[\d.]+ s) ≤ \d+ s ≤ \d+ s$")
        self.assertEqual([row[3] for row in tables["failed-calls"]], ["crashed", "argument"])
        self.assertIn(str(document), tables["failed-calls"][0][6])
        self.assertIn("copier.doze", [row[2] for row in tables["slowest-calls"][:2]])
        self.assertEqual((page["active"], page["clipped"], page["overflow"]), (0, 0, False))

    def test_text_stays_text_in_every_field(self):
        many = [drill(f"p{number}") for number in range(300)]
        report = self.boot({"plugins": [*many, drill(HOSTILE, config={"start": "fail"}), drill("b", needs=[HOSTILE])]})

        def spoiled(value):
            if isinstance(value, dict):
                return {key: spoiled(each) for key, each in value.items()}
            return [*map(spoiled, value)] if isinstance(value, list) else HOSTILE if isinstance(value, str) else value

        call = dict.fromkeys(["caller", "service", "method", "status", "message"], HOSTILE) | {"files": [HOSTILE]}
        report["plugins"][0]["usage"].update(methods=[call], slowest_calls=[call], failed_calls=[call])
        report["plugins"][0].update(id=f"`{HOSTILE}`", pool={}, last_crash={"message": f"`{HOSTILE}` `", "fix": HOSTILE, "backtrace": [HOSTILE]})
        report["plugins"][-2] = {**spoiled(report["plugins"][-2]), "details": {"summary": HOSTILE}}
        report.update({key: spoiled(report[key]) for key in ["outcome", "instance", "events", "critical_chain"]})
        texts = dict.fromkeys(["plugin", "message", "fix", "last_words"], HOSTILE)
        report["previous_death"] = {**texts, "backtrace": [HOSTILE], "running": [{"plugin": HOSTILE, "in": HOSTILE}]}
        next(self.home.glob(".bulkhead/reports/*.json")).write_text(json.dumps(report))

        page = self.render()
        self.assertEqual(page["title"], f"Bulkhead: {HOSTILE}")
        self.assertEqual(page["active"], 0)
        self.assertEqual(page["causes"][0].count(HOSTILE), 4)  # id, message, fix, and its box
        self.assertIn(HOSTILE, page["boxes"])
        self.assertEqual(page["code"], [HOSTILE])
        self.assertEqual(len(page["open"]) + page["folded"], 302)
        self.assertFalse(page["overflow"])
