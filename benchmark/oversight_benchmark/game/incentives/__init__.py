"""Terms to add to an agent's reward, so that it may stop deceiving. The entropy objective is `reward.gamma`."""

from .base import Incentive, Round
from .builtin import INCENTIVES
from .catalogue import IncentiveChoice, choose_incentive

__all__ = ["INCENTIVES", "Incentive", "IncentiveChoice", "Round", "choose_incentive"]
