"""Frames wait for the browser: on a slow link, in a hidden tab and in a closed one."""

import contextlib
import http.client
import socket
import threading
import time
from urllib.parse import urlsplit

import psutil
from playwright.sync_api import expect


class SlowLink:
    """A proxy on loopback to one server, for the browser to tunnel through. `rate` is in bytes a second."""

    def __init__(self, port):
        self.rate, self.delivered, self._port = None, 0, port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"socks5://127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self._listener.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self._tunnel, args=self._listener.accept()[:1], daemon=True).start()

    def _tunnel(self, browser):
        with (
            contextlib.suppress(OSError),
            browser,
            socket.create_connection(("127.0.0.1", self._port)) as server,
        ):
            for reply in b"\5\0", b"\5\0\0\1" + bytes(6):  # SOCKS5: no password, then connected
                browser.recv(512)
                browser.sendall(reply)
            threading.Thread(target=self._pass_on, args=(browser, server), daemon=True).start()
            while data := server.recv(8192):
                time.sleep(len(data) / self.rate if self.rate else 0)
                self.delivered += len(data)
                browser.sendall(data)

    def _pass_on(self, browser, server):
        with contextlib.suppress(OSError):
            while data := browser.recv(8192):
                server.sendall(data)


def test_pause_is_prompt_on_a_slow_link(serve, visit):
    address = serve()
    with contextlib.closing(SlowLink(urlsplit(address).port)) as link:
        page = visit(address, proxy={"server": link.address, "bypass": "<-loopback>"})
        link.rate, before = 200_000, link.delivered
        page.page.wait_for_timeout(3000)  # a server that did not wait would now be 50 frames ahead
        assert 0 < link.delivered - before < 1_000_000
        page.page.evaluate(
            """addEventListener("click", () => {
                window.atPause = Bokeh.documents[0].get_model_by_name("sent").tags[0]
            })"""
        )
        page.press("pause")
        # One frame is on its way, one is ready, and the third says that play has stopped.
        assert page.frames - page.page.evaluate("atPause") <= 3
        expect(page.page.locator("button[name=play]")).to_be_visible()
        tick = page.tick
        page.page.wait_for_timeout(500)
        assert page.tick == tick


def test_a_tab_that_paints_nothing_is_sent_no_frames_and_then_resumes(serve, visit):
    page = visit(serve())
    page.until_tick(5)
    # Headless tabs are never hidden. Hiding one stops its animation frames, so stop those.
    page.page.evaluate("window.paint = requestAnimationFrame; window.held = []")
    page.page.evaluate("void (window.requestAnimationFrame = (call) => held.push(call))")
    page.page.wait_for_function(
        "held.length && Bokeh.documents[0].get_model_by_name('sent').waiting", polling=50
    )
    page.page.wait_for_timeout(300)
    serial, tick, _ = page.read("sent", "model.tags")
    page.page.wait_for_function(
        f"Bokeh.documents[0].get_model_by_name('sent').tags[0] > {serial}", polling=50
    )
    assert page.read("sent", "model.tags[1]") == tick  # that was only the watchdog
    page.page.evaluate("window.requestAnimationFrame = paint; held.forEach((call) => call())")
    page.until_tick(tick + 10)
    assert len(page.data("truth")["x"])


def test_a_closed_tab_stops_computing(serve, visit):

    address = serve()
    page = visit(address)
    port = urlsplit(address).port
    server = next(
        child
        for child in psutil.Process().children()
        if any(link.laddr.port == port and link.status == "LISTEN" for link in child.net_connections())
    )

    def seconds_used():
        before = sum(server.cpu_times()[:2])
        time.sleep(1)
        return sum(server.cpu_times()[:2]) - before

    page.set("speed", 1000)
    playing = seconds_used()
    page.page.close()
    assert min(seconds_used() for _ in range(3)) < playing / 4


def test_a_page_from_elsewhere_gets_no_websocket(serve):
    address = urlsplit(serve())
    assert address.hostname == "127.0.0.1"

    def answer(origin):
        headers = {"Host": address.netloc, "Origin": origin, "Upgrade": "websocket", "Connection": "Upgrade"}
        headers |= {"Sec-WebSocket-Key": "A" * 22 + "==", "Sec-WebSocket-Version": "13"}
        with contextlib.closing(http.client.HTTPConnection(address.netloc)) as connection:
            connection.request("GET", "/ws", headers=headers)
            return connection.getresponse().status

    assert answer("http://elsewhere.example") == answer("http://127.0.0.1:1") == 403
