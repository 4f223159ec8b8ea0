"""Says what a pickle holds and whether it is whole, without importing or running anything from it."""
