"""The recipe's options, declared once for every command that runs a recipe."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from shortlist.cli.arguments import Overrides, RecipeOption, Seed, SettingsFile
from shortlist.pipeline.efforts import Effort

if TYPE_CHECKING:
    from shortlist.api.recipes import RecipeKeywords


def recipe_options(
    *,
    effort: Annotated[
        Effort, Option("--effort", help="A first file in seconds, the default, or all that helps.")
    ] = "default",
    seed: Seed = 0,
    settings_file: SettingsFile = None,
    overrides: Overrides = None,
    recipe: RecipeOption = None,
) -> "RecipeKeywords":
    from shortlist.api import SettingsOptions

    settings = SettingsOptions(settings_file, overrides or ())
    return {"effort": effort, "seed": seed, "settings": settings, "recipe": recipe}


def with_recipe_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the parameters of `recipe_options` in place of the command's `options`.

    Typer has no groups of options: it reads each one from the command's signature.
    """
    signature, shared = inspect.signature(command), inspect.signature(recipe_options).parameters
    parameters = [*signature.parameters.values()]
    at = [*signature.parameters].index("options")
    parameters[at : at + 1] = shared.values()

    @wraps(command)
    def gathered(*arguments: Any, **keywords: Any) -> None:
        given = {name: keywords.pop(name) for name in shared if name in keywords}
        command(*arguments, options=recipe_options(**given), **keywords)

    vars(gathered)["__signature__"] = signature.replace(parameters=parameters)
    gathered.__annotations__ = {one.name: one.annotation for one in parameters}
    return gathered
