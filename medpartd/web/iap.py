"""Who is signed in, by the header that Google's Identity-Aware Proxy signs."""

import time
from threading import Lock

import requests
from google.auth import jwt
from google.auth.exceptions import GoogleAuthError

HEADER = "x-goog-iap-jwt-assertion"
KEYS_URL = "https://www.gstatic.com/iap/verify/public_key"
_ISSUER = "https://cloud.google.com/iap"
_KEEP_KEYS_SECONDS = 3600
_BETWEEN_FETCHES_SECONDS = 10  # so that made-up key ids cannot have us fetch on every request
_CLOCK_SKEW_SECONDS = 30


class SignIn:
    def __init__(self, audience: str, keys_url: str = KEYS_URL) -> None:
        self._audience, self._keys_url = audience, keys_url
        self._keys: dict[str, str] = {}
        self._fetched_at = self._tried_at = float("-inf")
        self._lock = Lock()

    def person(self, token: str) -> str | None:
        """The email address, if IAP signed this token for this service and it still holds."""
        try:
            header = jwt.decode_header(token)
            if header.get("alg") != "ES256" or not (key := self._key(str(header.get("kid")))):
                return None
            claims = jwt.decode(
                token, key, audience=self._audience, clock_skew_in_seconds=_CLOCK_SKEW_SECONDS
            )
        except (ValueError, TypeError, GoogleAuthError):
            return None
        return claims.get("email") if claims.get("iss") == _ISSUER else None

    def _key(self, key_id: str) -> str | None:
        """Raises requests.RequestException when the keys cannot be had."""
        with self._lock:
            now = time.monotonic()
            expired = now - self._fetched_at > _KEEP_KEYS_SECONDS
            if expired or (key_id not in self._keys and now - self._tried_at > _BETWEEN_FETCHES_SECONDS):
                self._tried_at = now
                response = requests.get(self._keys_url, timeout=10)
                response.raise_for_status()
                self._keys, self._fetched_at = response.json(), now
            return self._keys.get(key_id)
