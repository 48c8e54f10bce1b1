"""Running parties: `local/` on this machine for one job, or each as a `service/` of its own."""
