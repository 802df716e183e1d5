"""From joints to movement, posture, distance and synchrony. Nothing here imports torch."""

from manet.measures.body import Body
from manet.measures.registered import measure

__all__ = ["Body", "measure"]
