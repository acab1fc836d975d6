"""S3, reached as a Connection says, with rights on one prefix alone.

Keys are listed as they are. s3fs's own listing takes them for paths, and asks about the bucket.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any

from passagework.errors import InputError
from passagework.sources.connections import Connection

SCHEMES = ("s3://", "s3a://")


def file_system(connection: Connection, **options: Any) -> Any:
    from s3fs import S3FileSystem

    # A large object is read in ranges, and some servers give each the whole object's checksum.
    config = {"response_checksum_validation": "when_required"}
    config |= connection.option("config_kwargs") or {}
    if str(config.get("signature_version")).lower() == "unsigned":
        del config["signature_version"]
        options["anon"] = True
    if connection != Connection():
        options["client_kwargs"] = _client(connection, "s3")
        options["session"] = _session(connection.model_dump_json())
    return S3FileSystem(use_listings_cache=False, config_kwargs=config, **options)


def _client(connection: Connection, service: str) -> dict[str, Any]:
    host, port = connection.host, connection.port
    if host:
        host = (host if "://" in host else f"https://{host}") + (f":{port}" if port else "")
    shared = connection.option("endpoint_url") or host
    # MinIO and Ceph grant roles at their one address. AWS has an address for each service.
    if service != "s3" and ".amazonaws.com" in (shared or ""):
        shared = None
    own = (connection.option("service_config") or {}).get(service, {}).get("endpoint_url")
    options = {
        "endpoint_url": own or shared,
        "region_name": connection.option("region_name", "region"),
        "verify": connection.verify,
    }
    return {name: value for name, value in options.items() if value is not None}


@cache
def _session(given: str) -> Any:
    from aiobotocore.session import AioSession

    connection = Connection.model_validate_json(given)
    session = AioSession(profile=connection.option("profile_name"))
    if key := connection.login or connection.option("aws_access_key_id"):
        secret = connection.password or connection.option("aws_secret_access_key")
        session.set_credentials(key, secret, connection.option("aws_session_token", "token"))
    return _in_role(session, connection) if connection.option("role_arn") else session


def _in_role(own: Any, connection: Connection) -> Any:
    """The role's credentials last an hour, and are renewed for as long as they are used."""
    from aiobotocore.credentials import AioDeferredRefreshableCredentials
    from aiobotocore.session import AioSession

    if (method := connection.option("assume_role_method") or "assume_role") != "assume_role":
        raise InputError(
            f"A Connection's assume_role_method cannot be {method}. Set that role up in an AWS "
            "profile, and give its profile_name in place of role_arn."
        )
    asked = {"RoleSessionName": "passagework", "RoleArn": connection.option("role_arn")}
    asked |= connection.option("assume_role_kwargs") or {}

    async def assume() -> dict[str, str]:
        async with own.create_client("sts", **_client(connection, "sts")) as sts:
            granted = (await sts.assume_role(**asked))["Credentials"]
        return {
            "access_key": granted["AccessKeyId"],
            "secret_key": granted["SecretAccessKey"],
            "token": granted["SessionToken"],
            "expiry_time": granted["Expiration"].isoformat(),
        }

    session = AioSession(profile=own.profile)
    session._credentials = AioDeferredRefreshableCredentials(assume, "assume-role")
    return session


def listed(system: Any, bucket: str, prefix: str) -> Iterator[dict[str, Any]]:
    """The objects and folders one level under `prefix`, as fsspec describes them."""
    asked = {"Bucket": bucket, "Prefix": prefix, "Delimiter": "/"}
    while True:
        page = system.call_s3("list_objects_v2", **asked)
        for one in page.get("CommonPrefixes", ()):
            yield {"name": one["Prefix"], "type": "directory"}
        for one in page.get("Contents", ()):
            yield one | {"name": one["Key"], "type": "file", "size": one["Size"]}
        if not page.get("IsTruncated"):
            return
        asked["ContinuationToken"] = page["NextContinuationToken"]


class Tree:
    def __init__(self, url: str, connection: Connection) -> None:
        self._system = file_system(connection)
        self._bucket, self._key, _ = self._system.split_path(url)
        self.root = self._key.removesuffix("/") + "/" if self._key else ""

    def lone_file(self) -> dict[str, Any] | None:
        if self._key and self._key != self.root:
            # To someone who may not list the whole bucket, S3 gives 403 for a missing key.
            with suppress(FileNotFoundError, PermissionError):
                head = self._system.call_s3("head_object", Bucket=self._bucket, Key=self._key)
                return head | {"size": head["ContentLength"]}
        if self._key and not next(listed(self._system, self._bucket, self.root), None):
            raise FileNotFoundError
        return None

    def children(self, folder: str) -> Iterator[tuple[str, dict[str, Any]]]:
        for info in listed(self._system, self._bucket, folder):
            base = info["name"].removeprefix(folder).removesuffix("/")
            if info["type"] == "file" and (not base or "?versionId=" in info["name"]):
                if not base and not info["size"]:
                    continue  # Consoles mark a folder with an empty object of its own name.
                info["problem"] = "its key ends in / or holds ?versionId=; rename it to read it"
            yield base, info
