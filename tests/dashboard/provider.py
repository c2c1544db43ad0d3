"""A mock OpenID Connect provider on loopback, which signs in whoever it is told to."""

import json
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qsl, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import KeySet, RSAKey


class _Answers(BaseHTTPRequestHandler):
    def do_GET(self):
        address, provider = urlsplit(self.path), self.server
        if address.path == "/authorize":
            provider.asked = dict(parse_qsl(address.query))
            answer = urlencode({"code": "granted", "state": provider.asked["state"]})
            self.send_response(302)
            self.send_header("Location", f"{provider.asked['redirect_uri']}?{answer}")
            self.end_headers()
        elif address.path == "/keys":
            self.reply(KeySet([provider.key]).as_dict(private=False))
        else:
            paths = {
                "issuer": "",
                "authorization_endpoint": "/authorize",
                "token_endpoint": "/token",
                "jwks_uri": "/keys",
            }
            self.reply({name: provider.url + path for name, path in paths.items()})

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        provider, now = self.server, int(time.time())
        claims = {"iss": provider.url, "aud": provider.asked["client_id"], "nonce": provider.asked["nonce"]}
        claims |= {"iat": now, "exp": now + 600, "sub": "1", "email": provider.email, "email_verified": True}
        token = jwt.encode({"alg": "RS256", "kid": "key"}, claims, provider.key)
        self.reply({"access_token": "unused", "token_type": "Bearer", "id_token": token})

    def reply(self, content):
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())


@contextmanager
def mock_provider():
    """Set its `email` before each sign-in."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Answers) as provider:
        provider.url = f"http://127.0.0.1:{provider.server_port}"
        provider.key = RSAKey.generate_key(2048, {"kid": "key"})
        Thread(target=provider.serve_forever, daemon=True).start()
        try:
            yield provider
        finally:
            provider.shutdown()
