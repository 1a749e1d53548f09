"""`dwell view`: who is served, and how the user is led there."""

import http.client
import signal
import socket
from pathlib import Path
from urllib.parse import urlsplit

import made_results
import pytest
from harness import wait_until

pytestmark = pytest.mark.modes("auto")


class Served:
    def __init__(self, profiler, *options, **environment):
        self.profiler = profiler
        if not profiler.result.exists():
            made_results.typical().write(profiler.result)
        profiler.environment |= environment
        self.process = profiler.start_plain(profiler.dwell, "view", *options)
        self.url = self.process.stdout.readline().strip()
        self.place = urlsplit(self.url)

    def get(self, target=None, host=None, method="GET"):
        connection = http.client.HTTPConnection(self.place.hostname, self.place.port, timeout=30)
        connection.putrequest(method, target or f"/?{self.place.query}", skip_host=True)
        if host != "":
            connection.putheader("Host", host or self.place.netloc)
        connection.endheaders()
        response = connection.getresponse()
        response.text = response.read().decode()
        connection.close()
        return response

    def stop(self, number=signal.SIGINT):
        self.process.send_signal(number)
        return self.profiler.finish(self.process).stderr


def test_the_page_is_served_on_loopback_until_ctrl_c(profiler, viewer):
    served = Served(profiler, "--thread", "worker")
    assert "300 ms" in viewer.visit(served.url).role("group", "CPU time").innerText()
    listeners = Path(f"/proc/{served.process.pid}/net/tcp").read_text()
    assert f"0100007F:{served.place.port:04X} 00000000:0000 0A" in listeners
    assert served.get().getheader("Cache-Control") == "no-store"
    assert "ssh" not in served.stop()


def test_a_request_without_the_token_is_refused(profiler):
    served, other = Served(profiler), Served(profiler)
    token = served.place.query.removeprefix("token=")
    assert len(token) == 32
    wrong = ["", "token=", f"token={token[:-1]}", f"token={token}0", f"ticket={token}"]
    for query in [*wrong, other.place.query]:
        response = served.get(f"/?{query}")
        assert response.status == 403 and "dwell view" in response.text and len(response.text) < 200
    assert served.get(f"/../result.dwell?token={token}").status == 404
    assert served.get(method="POST").status == 404
    served.stop(signal.SIGTERM)


def test_a_foreign_host_is_refused_even_with_the_token(profiler):
    served = Served(profiler)
    foreign = ["example.test", "localhost.example.test", "127.0.0.1.example.test:80", "192.0.2.1"]
    for host in [*foreign, "example.test@localhost", "localhost/x", socket.gethostname() + "x", ""]:
        assert served.get(host=host).status in (400, 403), host
    # A tunnel's near end may have any port.
    for host in ("localhost:9999", "LOCALHOST", "[::1]:1", "127.0.0.1"):
        assert served.get(host=host).status == 200, host


def fake_browser(profiler, name):
    script = profiler.folder / name
    script.write_text('#!/bin/sh\necho "$@" > part && mv part opened\n')
    script.chmod(0o755)
    return script


@pytest.mark.parametrize("way", ["DISPLAY", "BROWSER"])
def test_the_browser_gets_an_address_that_works_once(profiler, way):
    if way == "DISPLAY":
        fake_browser(profiler, "xdg-open")
        served = Served(profiler, DISPLAY=":99", PATH=f"{profiler.folder}:/usr/bin:/bin")
    else:
        served = Served(profiler, BROWSER=str(fake_browser(profiler, "my browser")))
    opened = profiler.folder / "opened"
    wait_until(opened.exists)
    query = urlsplit(opened.read_text().strip()).query
    assert served.place.query.removeprefix("token=") not in query
    first, second = served.get(f"/?{query}"), served.get(f"/?{query}")
    assert (first.status, first.getheader("Location")) == (303, f"/?{served.place.query}")
    assert second.status == 403


def test_a_browser_that_cannot_start_or_is_not_wanted(profiler):
    assert "open the address yourself" in Served(profiler, BROWSER="/missing").stop()
    assert "open the address yourself" not in Served(profiler, "--no-browser").stop()


def test_a_remote_machine_gives_the_tunnel_to_make(profiler):
    served = Served(profiler, SSH_CONNECTION="192.0.2.1 50000 192.0.2.2 22")
    port = served.place.port
    assert f"ssh -N -L {port}:127.0.0.1:{port} " in served.stop()


def test_port_and_address(profiler):
    first = Served(profiler, "--listen", "127.0.0.2")
    assert first.place.hostname == "127.0.0.2" and first.get().status == 200
    same = ("--listen", "127.0.0.2", "--port", first.place.port)
    for options, status, message in [
        (same, 1, "Address already in use"),
        (("--listen", "somewhere"), 1, "no numeric address"),
        (("--port", "65536"), 2, "--port takes a number"),
        (("missing.dwell",), 1, "missing.dwell"),
    ]:
        assert message in profiler.plain(profiler.dwell, "view", *options, status=status).stderr
    first.stop()
    assert Served(profiler, *same).place.port == first.place.port
