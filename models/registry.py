"""Every built-in generator, by name. A new method is a file and a line here."""

from models.generator import Generator
from models.popularity import Popularity

GENERATORS: dict[str, type[Generator]] = {generator.name: generator for generator in (Popularity,)}
