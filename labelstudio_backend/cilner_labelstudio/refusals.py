"""Label Studio's refusals, put as a cause and a remedy."""

import json
from collections.abc import Mapping
from typing import Any

from cilner.messages import Message, Remedy
from cilner_labelstudio.tokens import WHERE_TOKENS_ARE


def detail_of(body: Any) -> str:
    if not isinstance(body, Mapping):
        return ""
    errors = body.get("validation_errors")
    found = json.dumps(errors, ensure_ascii=False) if errors else body.get("detail", "")
    return str(found)[:400]


def explain(url: str, subject: str, status: int, detail: str) -> str:
    if "reserved network address" in detail:
        return (
            f"{url} refuses backends on its own machine or network ({detail}). Start Label Studio "
            "with both ML_BLOCK_LOCAL_IP=false and SSRF_PROTECTION_ENABLED=false, and try again."
        )
    if "health check failed" in detail:
        return Message(
            f"{url} cannot reach the backend. First ",
            Remedy("start it", "labelstudio serve"),
            ", and give its address as Label Studio sees it: inside Docker, localhost is the "
            "container.",
        )
    if "authentication parameters" in detail:
        return "The backend asks for a password. Set CILNER_BACKEND_AUTH as it is set for `serve`."
    if status == 401:
        cause = (
            "legacy tokens are switched off there, so use a personal access token"
            if "legacy" in detail
            else "it is mistyped, expired or revoked"
        )
        return f"{url} refused the token: {cause}. {WHERE_TOKENS_ARE} Then connect again."
    if status == 403:
        return f"{url} does not let this token's user do that ({detail}). Use a manager's token."
    if status == 404:
        return f"{url} has no {subject}. Check the address, and that nothing was deleted there."
    if 300 <= status < 400:
        return (
            f"{url} redirects elsewhere, and the token follows no redirect. Connect with the "
            "address that your browser ends up at, which may begin with https."
        )
    if status < 300:
        return f"{url} does not answer as Label Studio does. Check the address."
    remedy = "Look at its log, and try again." if status >= 500 else "Correct that, and try again."
    return f"{url} answered {status}{f': {detail}' if detail else ''}. {remedy}"
