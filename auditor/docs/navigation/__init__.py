"""The order in which a site puts its pages. No generator is run, and no config is evaluated."""
