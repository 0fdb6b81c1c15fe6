"""How much a translator may write: `growth` tokens for each of its source's, and a few more."""

USUAL_GROWTH = 2.0
SPARE_TOKENS = 10
MAX_TARGET_TOKENS = 5_000
