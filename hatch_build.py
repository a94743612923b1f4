"""Puts the five folders at the top of the checkout into the wheel, under `shortlist/`.

Hatch's `force-include` setting would copy them into an editable install too, where the copies
would go stale.
"""

from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class Layers(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version != "editable":
            folders = self.config["folders"]
            build_data["force_include"] |= {name: f"shortlist/{name}" for name in folders}
