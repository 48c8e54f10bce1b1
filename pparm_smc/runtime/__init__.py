"""Running a party: as a local process, or as a service."""
