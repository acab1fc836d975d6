"""Secrets and generated files, which a folder holds but an index should not."""

import re
from fnmatch import translate

from passagework.parsing.failures import FileError
from passagework.parsing.items import Item

_HOW = "to read it, make it a source"
_SECRETS = (
    "*.env *.env.local *.pem *.key *.p12 *.pfx *.ppk *.jks *.keystore *.kdbx *.tfvars *.tfvars.json"
    " *.tfstate *.tfstate.backup *.kubeconfig kubeconfig id_rsa id_dsa id_ecdsa id_ed25519"
    " credentials client_secret*.json wp-config.php"
)
_SECRET_SETTINGS = (
    r"(?:.*[._-])?(?:secrets?|credentials)(?:\.\w+)?\.(?:json|ya?ml|toml|ini|cfg|conf|properties)\Z"
)
_LOCKS = "*.lock *.lockfile *-lock.json *-lock.yaml *.lock.json npm-shrinkwrap.json go.sum"
_BUNDLES = "*.min.js *.min.mjs *.min.css *.bundle.js *.js.map *.css.map"


def _names(patterns: str, *more: str) -> re.Pattern[str]:
    return re.compile("|".join((*map(translate, patterns.split()), *more)))


_BY_NAME = (
    (_names(_SECRETS, _SECRET_SETTINGS), "secret: its name is that of a file of keys or passwords"),
    (_names(_LOCKS), "generated: a lock file"),
    (_names(_BUNDLES), "generated: a minified bundle"),
)
# The header alone also stands in code that handles keys. In a string, lines end in an escape.
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----[\s\S]{0,200}?[A-Za-z0-9+/]{60}"
)
_MINIFIED_LINE = 500


def check_name(item: Item, name: str) -> None:
    base = name.rpartition("/")[2].lower()
    for pattern, reason in _BY_NAME:
        if pattern.match(base) and not item.named:
            # `.lock: text` asks for lock files, but `.json: code` does not ask for secrets.json.
            keys = (key for key in item.options.formats if f".{base}".endswith(key))
            if not any(pattern.match(key) or key == f".{base}" for key in keys):
                raise FileError(f"{reason}; {_HOW}")


def check_key(item: Item, text: str) -> None:
    if not item.named and _PRIVATE_KEY.search(text):
        raise FileError(f"secret: it holds a private key; {_HOW}")


def check_minified(item: Item, text: str) -> None:
    if not item.named and len(text) > _MINIFIED_LINE * (text.count("\n") + text.count("\r") + 4):
        raise FileError(f"generated: minified, to judge by the length of its lines; {_HOW}")
