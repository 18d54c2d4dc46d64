"""The file format of a saved combiner: plain JSON, with a version."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from crowdwise.core.ballots import Ballots
from crowdwise.core.errors import InputError
from crowdwise.core.grid import BLANK, DenseGrid
from crowdwise.core.kinds import Kind, Metric
from crowdwise.core.method import Settings
from crowdwise.core.rule import Rule
from crowdwise.core.storage import PathLike, check_format, written_whole
from crowdwise.methods.calibrated import Calibrated
from crowdwise.methods.fitting import Fit

FORMAT = 1
_MARK = "crowdwise combiner"


def write(parts: Mapping[str, Any], path: PathLike) -> None:
    """Store the fields of a `Combiner`, one key a line."""
    calibrated: Calibrated = parts["calibrated"]
    fit, patterns = calibrated.fit, parts["patterns"]
    stored = {
        "what": _MARK,
        "format": FORMAT,
        "kind": parts["kind"],
        "method": parts["method"],
        "sources": parts["sources"],
        "classes": parts["classes"],
        "prompt": parts["prompt"],
        "metric": fit.settings.metric,
        "scale": fit.settings.scale,
        "seed": fit.settings.seed,
        "n_truth": calibrated.n_truth,
        "margin": calibrated.margin,
        "max_error": calibrated.max_error,
        "threshold": calibrated.threshold,
        "tie_order": None if fit.tie_order is None else fit.tie_order.tolist(),
        "fitted": fit.rule.to_json(),
        "patterns": None if patterns is None else patterns.grid.matrix.tolist(),
        "pattern_counts": None if patterns is None else patterns.count.tolist(),
    }
    lines = [f' "{key}": {json.dumps(value, allow_nan=False)}' for key, value in stored.items()]
    with written_whole(path) as draft:
        draft.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


def read(path: PathLike) -> dict[str, Any]:
    """The fields of the `Combiner` stored at `path`."""
    try:
        stored = json.loads(Path(path).read_bytes())
    except OSError as error:
        raise InputError(f"Can't open the combiner {path}: {error.strerror}.") from error
    except (ValueError, RecursionError):
        stored = None
    if not isinstance(stored, dict) or stored.get("what") != _MARK:
        raise InputError(f"{path} isn't a saved combiner. Make one with --save FILE.json.")
    check_format(stored.get("format"), FORMAT, name=path)
    try:
        with np.errstate(all="ignore"):
            parts = _parts(stored)
            _try_out(parts)
    except (
        ArithmeticError,
        AttributeError,
        LookupError,
        RecursionError,
        TypeError,
        ValueError,
    ) as e:
        raise InputError(
            f"The combiner {path} is damaged, or uses a method from a newer crowdwise ({e!r}). "
            "Save it again, or upgrade."
        ) from e
    return parts


def _parts(stored: dict[str, Any]) -> dict[str, Any]:
    def optional(key: str, convert: Any) -> Any:
        return None if stored[key] is None else convert(stored[key])

    kind = Kind(stored["kind"])
    settings = Settings(
        Metric.for_kind(kind, stored["metric"]),
        optional("scale", lambda ends: (float(ends[0]), float(ends[1]))),
        abs(int(stored["seed"])),
    )
    tie_order = optional("tie_order", lambda totals: np.array(totals, dtype=np.float64))
    calibrated = Calibrated(
        Fit(kind, Rule.from_json(stored["fitted"]), settings, tie_order),
        int(stored["n_truth"]),
        optional("margin", float),
        optional("max_error", float),
        optional("threshold", float),
    )
    return {
        "kind": kind,
        "method": str(stored["method"]),
        "sources": tuple(map(str, stored["sources"])),
        "classes": tuple(stored["classes"]),
        "calibrated": calibrated,
        "prompt": optional("prompt", str),
        "patterns": None if stored["patterns"] is None else _patterns(stored),
    }


def _patterns(stored: dict[str, Any]) -> Ballots:
    codes = np.array(stored["patterns"], dtype=np.int32)
    counts, n_classes = np.array(stored["pattern_counts"], np.float64), len(stored["classes"])
    if codes.shape != (len(counts), len(stored["sources"])) or not (
        codes.min() >= BLANK and codes.max() < n_classes and 0 < counts.min() <= counts.sum() < 1e18
    ):
        raise ValueError("the vote patterns don't match the sources and labels")
    return Ballots(DenseGrid(codes), n_classes, counts)


def _try_out(parts: dict[str, Any]) -> None:
    """Predict two made-up items, so that parts that don't fit together fail here and not later."""
    kind, fit, classes = parts["kind"], parts["calibrated"].fit, parts["classes"]
    n_sources = len(set(parts["sources"]))
    weights = fit.rule.source_weights()
    if weights.shape != (n_sources,) or n_sources != len(parts["sources"]):
        raise ValueError("the weights don't match the sources")
    if not all(isinstance(label, str | int | float) for label in classes):
        raise ValueError("a label isn't a word or a number")
    grid = DenseGrid(np.full((2, n_sources), 0.5 if kind.is_numeric else 0))
    data = Ballots(grid, len(classes), np.ones(2)) if kind is Kind.LABEL else grid
    raw = fit.rule.predict(data)
    if fit.predict(data).chosen.shape != (2,) or not np.isfinite(raw.sum() + weights.sum()):
        raise ValueError("its numbers aren't usable")
    if kind is Kind.LABEL and raw.shape != (2, len(classes)):
        raise ValueError("its numbers don't match the labels")
