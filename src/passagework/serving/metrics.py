"""Prometheus metrics, and the state that the health route shows."""

from collections.abc import Sized
from datetime import UTC, datetime
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest

from passagework.serving.snapshots import Snapshots
from passagework.workspace.tokens import Access

_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)


def health(snapshots: Snapshots, access: Access) -> dict[str, Any]:
    served, problem = snapshots.current(access), snapshots.problem
    manifest, visible, allowed = served.manifest, served.searcher.visible, served.searcher.allowed
    return {
        "status": "degraded" if problem else "ok",
        "problem": problem,
        "snapshot_id": served.id,
        "snapshot_age_seconds": round((datetime.now(UTC) - manifest.created_at).total_seconds(), 1),
        "documents": manifest.documents if visible is None else int(visible.sum()),
        "passages": allowed.count if allowed else manifest.passages,
        "systems": list(manifest.setup.systems),
    }


class Metrics:
    def __init__(self, workers: Sized) -> None:
        self._registry = CollectorRegistry()
        ours: dict[str, Any] = {"namespace": "passagework", "registry": self._registry}
        self.calls = Counter("calls", "Tool calls, by outcome.", ["tool", "outcome"], **ours)
        self.seconds = Histogram(
            "call_seconds",
            "Tool calls' time, waiting included.",
            ["tool"],
            buckets=_BUCKETS,
            **ours,
        )
        self.searches = Counter("searches", "Searches, by use of the cache.", ["cache"], **ours)
        self._snapshot = Gauge("snapshot_info", "The snapshot served.", ["snapshot_id"], **ours)
        self._age = Gauge("snapshot_age_seconds", "Time since its build began.", **ours)
        self._degraded = Gauge("degraded", "1 if the current snapshot cannot be opened.", **ours)
        Gauge("workers", "Processes that help it to search.", **ours).set_function(workers.__len__)

    def text(self, state: dict[str, Any]) -> bytes:
        """`state` is what `health` returned."""
        self._snapshot.clear()
        self._snapshot.labels(state["snapshot_id"]).set(1)
        self._age.set(state["snapshot_age_seconds"])
        self._degraded.set(state["problem"] is not None)
        return generate_latest(self._registry)
