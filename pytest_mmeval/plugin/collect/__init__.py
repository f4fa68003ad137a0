"""From benchmarks to pytest items, and from the selected items to the plan of a run."""
