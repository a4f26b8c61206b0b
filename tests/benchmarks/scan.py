"""`selfreport provenance scan` beside ripgrep, as whole commands, on 1 GB of JSON Lines in the page cache.

The text is LLaMA-Factory's samples, repeated: web pages in one corpus, and chats in the other.
"""

import json
import os
import re
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
from timing import processor

from selfreport.data.corpora.scan import PHRASES
from selfreport.data.downloads import SAMPLES

SIZE = 10**9
REPEATS = 3


def corpora():
    web, pairs = (SAMPLES.file(f"data/{name}").read_text() for name in ("c4_demo.jsonl", "dpo_en_demo.json"))
    return {"web": web, "chats": "".join(json.dumps(each, ensure_ascii=False) + "\n" for each in json.loads(pairs))}


def best_time(command):
    seconds = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        done = subprocess.run(command, capture_output=True)
        seconds.append(time.perf_counter() - start)
        assert not done.stderr, done.stderr  # ripgrep's status is 1 when it finds nothing
    return min(seconds), done.stdout


def peak_gb(command):
    """The most that the command and its workers held at once."""
    process, peak = psutil.Popen(command, stdout=subprocess.DEVNULL), 0
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children())))
        time.sleep(0.02)
    return peak / 1e9


def rows():
    patterns = [
        word for phrase in PHRASES for word in ("-e", re.escape(phrase).replace("\\ ", " ").replace("'", "['’]"))
    ]
    found = []
    for name, text in corpora().items():
        with tempfile.TemporaryDirectory() as folder:
            block, whole, tenth = text.encode(), Path(folder, "whole.jsonl"), Path(folder, "tenth.jsonl")
            for path, size in ((whole, SIZE), (tenth, SIZE // 10)):
                with path.open("wb") as file:
                    file.writelines([block] * -(-size // len(block)))
                    os.fsync(file.fileno())
            ours = ["selfreport", "provenance", "scan", "--json"]
            baseline, counted = best_time(["rg", "--ignore-case", "--word-regexp", "--count-matches", *patterns, whole])
            seconds, output = best_time([*ours, whole])
            result = json.loads(output)
            found.append(
                {
                    "corpus": name,
                    "gb": whole.stat().st_size / 1e9,
                    "documents": result["documents"],
                    "times_ripgrep": seconds / baseline,
                    "seconds": seconds,
                    "ripgrep_seconds": baseline,
                    "matches": sum(each["count"] for each in result["phrases"]),
                    "ripgrep_matches": int(counted or 0),
                    "peak_gb": peak_gb([*ours, whole]),
                    "peak_gb_at_a_tenth": peak_gb([*ours, tenth]),
                    "hardware": f"{processor()}; {os.cpu_count()} cores",
                }
            )
    return found
