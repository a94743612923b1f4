"""The transformer's settings, which its generator and its trainer share."""

from pydantic import Field, PositiveFloat, PositiveInt

from shortlist.competition.options import Options
from shortlist.models.attention import HEADS


class TransformerSettings(Options):
    dimensions: int | None = Field(None, ge=HEADS, le=1024, multiple_of=HEADS)
    """The embedding size, a multiple of 4. Unset, 32 to 128, by the catalogue."""
    layers: int = Field(1, ge=1, le=8)
    """Layers of four attention heads."""
    history_steps: int = Field(32, ge=2, le=256)
    """How many of a user's latest steps are read."""
    epochs: PositiveFloat = 5.0
    """Passes over the steps, without a warm start. At least 100 batches."""
    max_batches: PositiveInt = 3000
    """The most batches, of up to 1,024 steps each."""
    negatives: int = Field(512, ge=1, le=65_536)
    """Negatives sampled for each batch."""
    learning_rate: float = Field(0.008, gt=0, le=1)
    """AdamW's peak, decayed to 0."""
    dropout: float = Field(0.3, ge=0, lt=1)
    """For the inputs and each layer's outputs."""
    sharpness: float = Field(13.0, gt=0, le=50)
    """The softmax's inverse temperature."""
    max_items: PositiveInt | None = None
    """Only these best sellers are read and scored. Unset, 50,000, or fewer with over 200,000
    users.
    """
    max_events: PositiveInt = 3_000_000
