"""What users call: finding configs, building models, and running training and tests."""
