"""`passagework status`. It reads only the pointer, manifests and a running build's notes."""

import json
import shlex
from argparse import Namespace
from datetime import UTC, datetime
from typing import Any

from passagework.progress import say
from passagework.terminal import one_line, table
from passagework.workspace import outlook
from passagework.workspace.candidate import Candidate, read_candidate
from passagework.workspace.lease import Lease
from passagework.workspace.manifest import FIRST, Coverage, Verdict
from passagework.workspace.refusals import standing_refusal
from passagework.workspace.released import predates_defaults
from passagework.workspace.root import Workspace

_AHEAD = {"tier", "title", "rate"}


def status(arguments: Namespace) -> None:
    state = describe(workspace := Workspace(arguments.directory))
    print(json.dumps(state, indent=2) if arguments.json else format_status(state))
    if not (arguments.json or state["candidate"]) and predates_defaults(workspace.root):
        say(f"There are new defaults. To see them: passagework upgrade {arguments.directory}")


def describe(workspace: Workspace) -> dict[str, Any]:
    move, kept = workspace.pointer.current(), workspace.snapshot_ids()
    state: dict[str, Any] = {"snapshot_id": None, "documents": 0, "passages": 0, "rejected": 0}
    busy = Lease(workspace.lease, "").is_taken()
    if move:
        snapshot = workspace.snapshot(move.snapshot_id, brief=True)
        manifest = snapshot.manifest
        paces = outlook.live_paces(workspace) if busy else []
        shown = {"created_at", "stale", "warnings", "verdict", *state}
        state = manifest.model_dump(mode="json", include=shown) | {
            "age_seconds": round((datetime.now(UTC) - manifest.created_at).total_seconds()),
            "held": move.held,
            "path": str(snapshot.folder),
            "systems": list(manifest.setup.systems),
            "damaged": [n for n in manifest.files if not snapshot.is_intact(n, checksum=False)],
            "coverage": [one.model_dump(exclude=_AHEAD) for one in manifest.coverage],
            "searchable": outlook.searchable(manifest),
            "to_come": [left._asdict() for left in outlook.to_come(manifest, paces)],
            "leaderboard": [score.model_dump() for score in manifest.leaderboard],
        }
    refused = None
    if standing := standing_refusal(workspace):
        newest = workspace.snapshot(standing, brief=True).manifest
        refused = newest.refusal and {"snapshot_id": newest.snapshot_id, "reason": newest.refusal}
    candidate = read_candidate(workspace.root)
    return state | {
        "busy": busy,
        "refused": refused,
        "snapshots": kept,
        "candidate": candidate
        and candidate.model_dump(mode="json", exclude={"coverage": {"__all__": _AHEAD}}),
        "unfinished_purges": len(workspace.purges.unfinished()),
    }


def format_status(state: dict[str, Any]) -> str:
    if state["snapshot_id"] is None:
        why = "a build is running" if state["busy"] else "run `passagework build`"
        rows = [("Snapshot", f"none is published yet; {why}")]
    else:
        counts = (
            f"{state['documents']:,} ({state['rejected']:,} rejected, {state['stale']:,} stale)"
        )
        rows = [
            ("Snapshot", f"{state['snapshot_id']}, built {_age(state['age_seconds'])} ago"),
            ("Documents", counts),
            ("Passages", f"{state['passages']:,}"),
            *(("Coverage", Coverage(**one).label) for one in state["coverage"]),
            *_ahead(state),
            *[
                ("Verdict", one_line(Verdict(**one).label))
                for one in [state["verdict"]]
                if one and one["outcome"] != FIRST
            ],
            ("Systems", ", ".join(state["systems"])),
            ("Folder", state["path"]),
            ("Kept", ", ".join(state["snapshots"])),
            *(("Warning", one_line(warning)) for warning in state["warnings"]),
            *(("Damaged", f"{name}; the next build repairs it") for name in state["damaged"]),
        ]
        if state["held"]:
            rows.append(("Held", "since a rollback; `passagework release` lets builds publish"))
    if refused := state["refused"]:
        rows.append(("Refused", one_line(f"{refused['snapshot_id']}: {refused['reason']}")))
    if state["candidate"]:
        candidate = Candidate(**state["candidate"])
        rows.append(
            ("Candidate", one_line(f"{shlex.join(candidate.settings)}: {candidate.progress}"))
        )
    if state["unfinished_purges"]:
        rows.append(("Purging", "hidden, but not yet erased; `passagework purge DIR` finishes it"))
    scores = state.get("leaderboard")
    return table(rows) + (f"\n\n{format_leaderboard(scores)}" if scores else "")


def _ahead(state: dict[str, Any]) -> list[tuple[str, str]]:
    if not (rest := [outlook.Left(**one) for one in state["to_come"]]):
        return []
    going = "running" if state["busy"] else "not running; `passagework build` goes on from here"
    lines = (("To come", outlook.describe(left)) for left in rest)
    return [("Searchable", state["searchable"]), *lines, ("Build", going)]


def format_leaderboard(scores: list[dict[str, Any]]) -> str:
    measures = list(dict.fromkeys(measure for s in scores for measure in s["means"]))
    rows = [
        (
            s["query_set"] + " (model-labelled)" * s["model_labelled"],
            s["system"],
            *(f"{s['means'][m]:.3f}" if m in s["means"] else "-" for m in measures),
        )
        for s in scores
    ]
    return table([("queries", "system", *measures), *rows])


def _age(seconds: int) -> str:
    for size, unit in ((86_400, "days"), (3600, "hours"), (60, "minutes")):
        if seconds >= 2 * size:
            return f"{seconds // size} {unit}"
    return f"{seconds} seconds"
