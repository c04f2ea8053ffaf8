"""Models that read a secret from labelled rows. The overseers and the audit share them."""
