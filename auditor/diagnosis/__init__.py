"""From a journey to its verdict and findings. Nothing here uses a sandbox, the network or the clock."""
