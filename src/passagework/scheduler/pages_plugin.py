"""An Airflow plugin that shows Passagework's report and Data Docs to those who may see the DAG.

It is copied into Airflow's plugins folder, and so imports nothing from Passagework.
"""

import json
from functools import cache
from html import escape
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit

from airflow.configuration import conf
from airflow.plugins_manager import AirflowPlugin

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:",
    "Cache-Control": "private, no-cache",
}
_AIRFLOW = urlsplit(conf.get("api", "base_url", fallback="")).path.rstrip("/")
_HERE = f"{_AIRFLOW}/passagework"
_PAGES = {"Report": "report", "Data Docs": "data_docs"}
_FRAME = (
    '<!DOCTYPE html><html lang="en"><meta charset="utf-8"><title>Passagework</title>'
    '<meta name="viewport" content="width=device-width, initial-scale=1">'
    '<body style="font: 16px/1.6 system-ui, sans-serif; margin: 24px; background: #fff">'
)
_MISSING = "There is no such page. It comes with a build, and goes when its snapshot does."


def _build_dag(dag_id: str) -> str:
    return f"{dag_id.rpartition('.')[0]}.build"


def _workspace(dag_id: str) -> Path | None:
    """From the DAG's definition, which only its author can change, unlike an XCom."""
    from airflow.models.serialized_dag import SerializedDagModel

    dag = SerializedDagModel.get_dag(dag_id)
    if dag is None or not dag_id.startswith("passagework.") or "finish" not in dag.task_dict:
        return None
    return Path(json.loads(str(dag.task_dict["finish"].doc_json))["workspace"])


def _data_docs(dag_id: str) -> dict[str, Path]:
    """By snapshot id."""
    workspace = _workspace(dag_id)
    indexes = workspace.glob("snapshots/*/data_docs/index.html") if workspace else ()
    return {index.parents[1].name: index.parent for index in indexes}


def _index(dag_ids: list[str]) -> str:
    items = (
        f"<li><b>{escape(dag_id.split('.')[1])}</b>: "
        + ", ".join(f'<a href="{_HERE}/{escape(dag_id)}/{to}">{s}</a>' for s, to in _PAGES.items())
        for dag_id in dag_ids
    )
    return (
        f"{_FRAME}<h1>Workspaces</h1><p>A workspace’s report says what is served and how well it "
        f"ranks. Its Data Docs list the checks of the latest build.</p><ul>{''.join(items)}</ul>"
    )


def _failure(request: Any, error: Any) -> Any:
    """A browser gets the login form or a page. A program gets the status, with JSON."""
    from fastapi.responses import HTMLResponse, JSONResponse, RedirectResponse

    if "text/html" not in request.headers.get("Accept", ""):
        return JSONResponse({"detail": error.detail}, error.status_code)
    if error.status_code == 401 or "JWT" in error.detail:
        back = _HERE + request.url.path.partition("/passagework")[2]
        return RedirectResponse(f"{_AIRFLOW}/api/v2/auth/login?{urlencode({'next': back})}")
    said = "Your account may not read this DAG." if error.status_code == 403 else _MISSING
    return HTMLResponse(f"{_FRAME}<p>{said}</p>", error.status_code, _HEADERS)


@cache
def _app() -> Any:
    from airflow.api_fastapi.app import get_auth_manager
    from airflow.api_fastapi.core_api.security import GetUserDep, requires_access_dag
    from fastapi import Depends, FastAPI
    from fastapi.responses import FileResponse, HTMLResponse, RedirectResponse
    from starlette.exceptions import HTTPException

    # A plugin's routes are open to all unless they ask for this.
    app = FastAPI(dependencies=[Depends(requires_access_dag("GET"))], openapi_url=None)
    app.add_exception_handler(HTTPException, _failure)

    def page(folder: Path | None, name: str) -> FileResponse:
        if folder and name.endswith(".html") and "\0" not in name:
            path = (folder / name).resolve()
            if path.is_relative_to(folder.resolve()) and path.is_file():
                return FileResponse(path, headers=_HEADERS)
        raise HTTPException(404, _MISSING)

    @app.get("/")
    def index(user: GetUserDep) -> Any:
        seen = get_auth_manager().get_authorized_dag_ids(user=user)
        ours = [one for one in seen if one.startswith("passagework.") and one == _build_dag(one)]
        return HTMLResponse(_index(sorted(ours)), headers=_HEADERS)

    @app.get("/{dag_id}/report")
    def report(dag_id: str) -> Any:
        # A workspace's other DAGs lead to its build DAG, whose permissions then decide.
        if dag_id != _build_dag(dag_id):
            return RedirectResponse(f"{_HERE}/{_build_dag(dag_id)}/report")
        return page(_workspace(dag_id), "report.html")

    @app.get("/{dag_id}/data_docs")
    def latest_data_docs(dag_id: str) -> Any:
        if dag_id != _build_dag(dag_id):
            return RedirectResponse(f"{_HERE}/{_build_dag(dag_id)}/data_docs")
        if not (kept := _data_docs(dag_id)):
            raise HTTPException(404, _MISSING)
        return RedirectResponse(f"{_HERE}/{dag_id}/data_docs/{max(kept)}/index.html")

    @app.get("/{dag_id}/data_docs/{snapshot_id}/{name:path}")
    def data_docs(dag_id: str, snapshot_id: str, name: str) -> Any:
        is_build = dag_id == _build_dag(dag_id)
        return page(_data_docs(dag_id).get(snapshot_id) if is_build else None, name)

    return app


async def _pages(scope: Any, receive: Any, send: Any) -> None:
    """Every Airflow process loads plugins, and only the API server should pay for this one."""
    await _app()(scope, receive, send)


def _views() -> list[dict[str, str]]:
    """Airflow puts a tab on every DAG or on none, so only one that is ours alone gets tabs."""
    menu = {"name": "Reports", "href": f"{_HERE}/", "url_route": "passagework"}
    tabs = [
        {"name": name, "href": f"{_HERE}/{{DAG_ID}}/{to}", "url_route": to, "destination": "dag"}
        for name, to in _PAGES.items()
    ]
    return [menu, *tabs * (conf.get("api", "instance_name", fallback="") == "Passagework")]


class PassageworkPages(AirflowPlugin):
    name = "passagework"
    fastapi_apps = [{"app": _pages, "url_prefix": "/passagework", "name": "Passagework pages"}]
    external_views = _views()
