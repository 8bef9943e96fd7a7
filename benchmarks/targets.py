"""Figures beside their targets, collected from the benchmarks' processes for `make bench`."""

import json
import os
from pathlib import Path

COLLECTED_IN = "OUTFIT_BENCH_FIGURES"


def record(stage: str, figure: str, value: float, target: float | None, at_most: bool = False) -> None:
    if path := os.environ.get(COLLECTED_IN):
        with Path(path).open("a") as file:
            print(json.dumps([stage, figure, value, target, at_most]), file=file)


def summary(path: Path, device: str) -> str:
    lines = [f"| Stage | Figure | On {device} | Target | |", "|---" * 5 + "|"]
    for stage, figure, value, target, at_most in map(json.loads, path.read_text().splitlines()):
        wanted = verdict = ""
        if target is not None:
            wanted = f"at {'most' if at_most else 'least'} {target:,g}"
            verdict = "met" if (value <= target if at_most else value >= target) else "**missed**"
        lines.append(f"| {stage} | {figure} | {value:,.{2 if abs(value) < 100 else 0}f} | {wanted} | {verdict} |")
    return "\n".join(lines)
