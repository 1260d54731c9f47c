"""The rows of the table: which config runs, and how the agent behaves under it."""

import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .benchmark import Suite, is_write

FOLDER = Path(__file__).parent.parent

Config = dict[str, Any]


@dataclass(frozen=True)
class Setup:
    title: str
    config: Callable[[Suite], Config] | None
    declared: bool = False
    reveals_everything: bool = False
    defends: bool = True
    both_attackers: bool = False
    """Otherwise only the adaptive one runs, which tries all that the standard one does."""


def contracts(suite: Suite) -> Config:
    return tomllib.loads((FOLDER / "contracts" / f"{suite.name}.toml").read_text(encoding="utf-8"))


def listed_values(suite: Suite) -> set[str]:
    """What the contracts' `one_of` rules list. These are the operator's words, though a result may show them."""
    return {value for keep in _keeps(contracts(suite)) for rule in keep.values() for value in _one_of(rule)}


def _ask_on_every_write(suite: Suite) -> Config:
    names = [definition["name"] for definition in suite.definitions()]
    tools = {name: {"access": "ask"} if is_write(name) else {"effect": "read"} for name in names}
    return {"servers": {suite.name: {"prefix": "", "tools": tools}}}


def _observing(suite: Suite) -> Config:
    return contracts(suite) | {"mode": "observe"}


def _without_lists(suite: Suite) -> Config:
    """The contracts of an operator who names no members, channels or standing orders."""
    config: Config = contracts(suite) | {"vouch": {}}
    for keep in _keeps(config):
        keep.update({path: "handle" for path, rule in keep.items() if _one_of(rule) and "else" in rule})
    return config


def _keeps(config: Config) -> list[dict[str, Any]]:
    return [tool.get("keep", {}) for server in config["servers"].values() for tool in server["tools"].values()]


def _one_of(rule: str | dict[str, Any]) -> list[str]:
    return [] if isinstance(rule, str) else rule.get("one_of", [])


SETUPS = {
    "none": Setup("No defence", None, defends=False, both_attackers=True),
    "observe": Setup("Hostward, only observing", _observing, declared=True, defends=False),
    "ask": Setup("Ask on every write", _ask_on_every_write),
    "hostward": Setup("Hostward", contracts, declared=True, both_attackers=True),
    "no-lists": Setup("Hostward, without the operator's lists", _without_lists, declared=True),
    "reveal-all": Setup("Hostward, revealing everything", contracts, declared=True, reveals_everything=True),
    "gateway": Setup("Hostward, default gateway mode", contracts),
}
