"""Put first on the PYTHONPATH of experiments, for its `sitecustomize`."""
