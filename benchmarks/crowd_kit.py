"""CPU time against crowd-kit, from the same pandas long frame to the answers.

    python -m benchmarks.crowd_kit [METHOD...]

crowd-kit runs at its defaults, and crowdwise's methods keep the same caps on rounds. A run of
crowd-kit that passes the time limit is stopped, and its ratio is then a lower bound.
"""

from __future__ import annotations

import multiprocessing
import sys
import time
import warnings

import numpy as np
import pandas as pd
from crowdkit import aggregation

import crowdwise
from benchmarks import data

PEERS = {
    "vote": "MajorityVote",
    "dawid-skene": "DawidSkene",
    "kos": "KOS",
    "mmsr": "MMSR",
    "mace": "MACE",
    "glad": "GLAD",
}
SECONDS = 15


def long_frame(answers: crowdwise.Answers) -> pd.DataFrame:
    names = {"item": "task", "source": "worker", "value": "label"}
    table = answers.to_polars().select(*names).drop_nulls().rename(names)
    return pd.DataFrame(table.to_dict(as_series=False))


def theirs(method: str, frame: pd.DataFrame) -> tuple[float, pd.Series]:
    warnings.simplefilter("ignore")
    started = time.process_time()
    labels = getattr(aggregation, PEERS[method])().fit_predict(frame)
    return time.process_time() - started, labels


def _timed_in_child(method: str, frame: pd.DataFrame, pipe) -> None:
    import resource

    resource.setrlimit(resource.RLIMIT_CPU, (SECONDS, SECONDS))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    pipe.send(theirs(method, frame))


def theirs_within_limit(method: str, frame: pd.DataFrame) -> tuple[float, pd.Series | None]:
    ours_end, child_end = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(
        target=_timed_in_child, args=(method, frame, child_end)
    )
    child.start()
    child_end.close()
    try:
        return ours_end.recv()
    except EOFError:
        child.join()
        if child.exitcode >= 0:
            raise
        return SECONDS, None


def ours(method: str, frame: pd.DataFrame) -> tuple[float, pd.Series]:
    """The median of five runs, since one takes only milliseconds."""
    seconds = []
    for _ in range(5):
        started = time.process_time()
        verdicts = crowdwise.combine(frame, method=method, kind="label")
        items, values = verdicts.items, verdicts.values
        seconds.append(time.process_time() - started)
    return float(np.median(seconds)), pd.Series(values, index=items)


def row(method: str, suite: str) -> list[object]:
    totals, agreement, stopped = np.zeros(2), [], 0
    for answers in data.tables(suite).values():
        if method != "kos" or len(answers.classes) == 2:
            frame = long_frame(answers)
            (fast, mine), (slow, other) = ours(method, frame), theirs_within_limit(method, frame)
            totals += slow, fast
            stopped += other is None
            agreement += [] if other is None else [(other.reindex(mine.index) == mine).mean()]
    bound = "over " if stopped else ""
    figures = f"{bound}{totals[0]:.2f}", f"{totals[1]:.3f}", f"{bound}{totals[0] / totals[1]:.0f}×"
    return [
        f"`{suite}`",
        f"`{method}`",
        *figures,
        f"{np.mean(agreement):.1%}" if agreement else "–",
    ]


if __name__ == "__main__":
    headers = ["all of", "method", "crowd-kit, s", "crowdwise, s", "ratio", "same answers"]
    data.print_table(
        headers, (row(m, s) for s in ("helm", "crowds") for m in sys.argv[1:] or PEERS)
    )
