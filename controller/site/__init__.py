"""The site file: what is wired where, what the equipment may do, and the limits of the room."""

from controller.site.load import EXAMPLES, load_site
from controller.site.schema import Site

__all__ = ["EXAMPLES", "Site", "load_site"]
