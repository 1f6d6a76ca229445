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
        self._ends = []
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"socks5://127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self._listener.close()

    def drop(self):
        for end in self._ends:
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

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
            self._ends += [browser, server]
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
    page.page.wait_for_function("held.length", polling=50)
    page.page.wait_for_timeout(300)
    serial, tick, _ = page.read("sent", "model.tags")
    page.page.wait_for_timeout(1000)
    assert page.read("sent", "model.tags[0]") == serial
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


def test_a_reload_resumes_the_run_and_another_tab_has_its_own(serve, visit):
    page = visit(serve())
    page.set("sensor.noise", 0.7)
    page.until_tick(20)
    page.press("pause")
    tick, people = page.tick, page.data("truth")["x"]
    page.page.reload()
    page.until_painted()
    assert page.tick == tick
    assert (page.data("truth")["x"] == people).all()
    expect(page.page.locator("[name='sensor.noise']").first).to_have_value("0.7")

    with page.page.context.expect_page() as opened:
        page.page.evaluate("void open(location.href)")  # which copies the tab's storage, as duplicating does
    expect(opened.value.locator("[name='sensor.noise']").first).to_have_value("2")
    page.press("step")
    assert page.tick == tick + 1


def test_a_dropped_connection_resumes_the_run_by_itself(serve, visit):
    address = serve()
    with contextlib.closing(SlowLink(urlsplit(address).port)) as link:
        page = visit(address, proxy={"server": link.address, "bypass": "<-loopback>"})
        page.until_tick(10)
        page.press("pause")
        tick = page.tick
        with page.page.expect_navigation():
            link.drop()
        page.until_painted()
        assert page.tick == tick
        page.press("step")
        assert page.tick == tick + 1
        page.faults[:] = [fault for fault in page.faults if "not connected" not in fault]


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
