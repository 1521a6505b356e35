"""Asking a language model for JSON, within a time limit and a daily budget."""

from skillforge.model.backend import ModelError
from skillforge.model.budget import Budget, BudgetError, Spending
from skillforge.model.client import Model, find_model, require_model

__all__ = [
    "Budget",
    "BudgetError",
    "Model",
    "ModelError",
    "Spending",
    "find_model",
    "require_model",
]
