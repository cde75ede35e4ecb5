"""An OpenID Connect provider on loopback. It signs in whoever `claims` describes, without asking."""

import json
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import KeySet, RSAKey


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        provider, request = self.server, urlsplit(self.path)
        if request.path == "/metadata":
            self.reply(
                issuer=provider.url,
                authorization_endpoint=f"{provider.url}/authorize",
                token_endpoint=f"{provider.url}/token",
                jwks_uri=f"{provider.url}/keys",
            )
        elif request.path == "/keys":
            self.reply(**KeySet([provider.key]).as_dict(private=False))
        else:
            provider.asked = dict(parse_qsl(request.query))
            answer = urlencode({"code": "code", "state": provider.asked["state"]})
            self.send_response(302)
            self.send_header("Location", f"{provider.asked['redirect_uri']}?{answer}")
            self.end_headers()

    def do_POST(self):
        provider, now = self.server, int(time.time())
        self.rfile.read(int(self.headers["Content-Length"]))
        claims = provider.claims | {
            "iss": provider.url,
            "aud": provider.asked["client_id"],
            "nonce": provider.asked["nonce"],
            "iat": now,
            "exp": now + 600,
        }
        id_token = jwt.encode({"alg": "RS256", "kid": "key"}, claims, provider.key)
        self.reply(access_token="token", token_type="Bearer", id_token=id_token)

    def reply(self, **content):
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())


@contextmanager
def identity_provider():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as provider:
        provider.url = f"http://127.0.0.1:{provider.server_port}"
        provider.key = RSAKey.generate_key(2048, {"kid": "key"})
        threading.Thread(target=provider.serve_forever, daemon=True).start()
        yield provider
        provider.shutdown()
