"""Prints what failed in the last test run of each given build directory, then `N passed, N failed`.

So the end of a long log is enough to tell what went wrong.
"""

import json
import re
import sys
from pathlib import Path

# How Boost.Test, unittest and the sanitizers begin a line about a failure.
FAILURE = re.compile(r"error: in |^(FAIL|ERROR): |^\w*(Error|Exception)\b|^SUMMARY: |runtime error: ")


def cases(output: str, verdict: str) -> int:
    return sum(map(int, re.findall(rf"(\d+) test cases? out of \d+ {verdict}", output)))


def unittest_cases(output: str, verdict: str) -> int:
    return len(re.findall(rf" \.\.\. (?:{verdict})$", output, re.MULTILINE))


def explain(log: Path, name: str, result: str, output: str) -> None:
    lines = output.splitlines()
    print(f"{result}: {name} in {log.parents[1]}")
    if result.startswith("TIMEOUT"):
        for case in re.findall(r'Entering test case "(.*?)"', output)[-1:]:
            print(f"  the last case that began is {case}")
    for line in [line for line in lines if FAILURE.search(line)][:8] or lines[-8:]:
        print(f"  {line[:400]}")


def count(log: Path) -> tuple[int, int, int]:
    """A program of Boost.Test or unittest counts as its cases, and any other as one."""
    passed = failed = skipped = 0
    for line in log.read_text().splitlines():
        program = json.loads(line)
        output = program["stdout"] + program.get("stderr", "")
        good = cases(output, "passed") + unittest_cases(output, "ok")
        bad = cases(output, "failed") + unittest_cases(output, "FAIL|ERROR")
        skipped += cases(output, "skipped") + unittest_cases(output, "skipped .*")
        if program["result"] == "SKIP":
            skipped += 1
        elif "--report_level=short" in program["command"] and "test case" not in output:
            explain(log, program["name"], f"{program['result']}, with no summary", output)
            failed += 1
        elif program["result"] == "OK":
            passed += good if "test case" in output or "\nRan " in output else 1
        else:
            explain(log, program["name"], program["result"], output)
            passed += good
            failed += max(bad, 1)
    return passed, failed, skipped


def main() -> int:
    logs = [Path(directory, "meson-logs", "testlog.json") for directory in sys.argv[1:]]
    counts = [count(log) for log in logs if log.exists()]
    passed, failed, skipped = (sum(each[column] for each in counts) for column in range(3))
    if skipped:
        print(f"{skipped} skipped")
    print(f"{passed} passed, {failed} failed")
    return 0 if passed and not failed else 1


if __name__ == "__main__":
    sys.exit(main())
