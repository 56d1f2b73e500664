"""Sends our own requests to package sources by the route that the egress proxy would take."""

import ssl

import httpx

from auditor.proxies import Proxy, proxy_for


class ProxyTransport(httpx.BaseTransport):
    """A transport that picks the proxy itself. httpx would send loopback to the proxy, and knows no address ranges."""

    def __init__(self, trusted: ssl.SSLContext) -> None:
        self._trusted = trusted
        self._routes: dict[Proxy | None, httpx.HTTPTransport] = {}

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        try:
            proxy = proxy_for(str(request.url))
        except OSError as error:
            raise httpx.ProxyError(str(error)) from error
        if proxy not in self._routes:
            through = httpx.Proxy(proxy.url, headers=proxy.headers) if proxy else None
            self._routes[proxy] = httpx.HTTPTransport(verify=self._trusted, proxy=through)
        return self._routes[proxy].handle_request(request)

    def close(self) -> None:
        for route in self._routes.values():
            route.close()
