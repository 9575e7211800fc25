"""An oracle for ports: each reply is judged by a certificate, never by comparison with refal's answer."""

from .base import PROFILES, Verdict
from .fitted import certify
from .operations import OPERATIONS
from .report import Report
from .runner import check, check_command, check_model

__all__ = ["OPERATIONS", "PROFILES", "Report", "Verdict", "certify", "check", "check_command", "check_model"]
