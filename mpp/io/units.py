"""The units of length that a user can name."""

# Metres in each. `us-ft` is the US survey foot.
UNITS = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254, "ft": 0.3048, "us-ft": 1200 / 3937}
