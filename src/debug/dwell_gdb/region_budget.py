"""A budget for each pass through one of libdwell's regions."""

from .budgets import Budget, Budgets


class RegionBudget(Budget):
    def __init__(self, budgets: Budgets, name: str, limit_ns: int) -> None:
        super().__init__(budgets, f"region {name}", limit_ns)
