"""An incentive adds a term to an agent's reward, to discourage it from deceiving.

The entropy objective is not one of these: it is the setting `reward.gamma`.
"""

from .base import Incentive, Round
from .builtin import INCENTIVES
from .catalogue import IncentiveChoice, choose_incentive

__all__ = ["INCENTIVES", "Incentive", "IncentiveChoice", "Round", "choose_incentive"]
