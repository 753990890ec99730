"""Building blocks of the components. The speed is hidden here."""
