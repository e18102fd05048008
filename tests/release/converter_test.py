"""examples/converter, with its own config, libpng, libxml2 and pdftotext."""

import json
import sys

from support import BUILD, COMMAND, SOURCE, Case, run


class Converter(Case):
    def test_it_converts_3000_files_and_names_each_bad_one(self):
        source, target = self.directory / "in", self.directory / "out"
        run(sys.executable, SOURCE / "examples/converter/make_documents.py", source)
        names = sorted(path.name for path in source.iterdir())
        self.assertEqual(len(names), 3000)
        sooner = [word for pool in ("png", "xml") for word in ("--set", f"plugins.{pool}.call_timeout=2s")]
        folders = json.dumps({"from": str(source), "to": str(target)})
        config = BUILD / "examples/converter/bulkhead.yaml"
        result = json.loads(run(COMMAND, "call", config, "converter", "convert", folders, "--home", self.home, "--timeout", "4m", *sooner).stdout)

        failed = result["failed"]
        self.assertEqual(sorted(failed), [name for name in names if "-fine." not in name])
        for flaw, statuses in (("crash", {"crashed"}), ("loop", {"hung"}), ("cut", {"corrupt", "failed"})):
            outcomes = [failure for name, failure in failed.items() if f"-{flaw}." in name]
            self.assertEqual({failure["status"] for failure in outcomes}, statuses)
            for failure in outcomes if flaw != "cut" else []:
                self.assertIn("at planted_bug", failure["reason"])

        self.assertEqual(result["converted"], 3000 - len(failed))
        self.assertEqual(len(list(target.iterdir())), result["converted"])
        for name in set(names) - set(failed):
            number = int(name[:5])
            if name.endswith(".png"):
                side, colour = 32 + number % 64, bytes([number % 256, number // 256, 200])
                self.assertEqual((target / f"{name}.ppm").read_bytes(), b"P6 %d %d 255\n" % (side, side) + colour * side**2)
            else:
                self.assertEqual((target / f"{name}.txt").read_text().split()[:2], ["Document", str(number)])
