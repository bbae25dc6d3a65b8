"""Many runs at once: on this computer, or on a cluster."""
