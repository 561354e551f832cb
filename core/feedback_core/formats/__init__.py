"""Pure translation between our model and the formats of other programs."""
