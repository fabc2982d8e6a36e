"""The server under many clients, against plain wrappers that call the model once for a request.

python pipelines/bench_serving.py MODEL TEXTS [--lang es]        # requests a second
python pipelines/bench_serving.py MODEL TEXTS --memory 600       # memory over ten minutes

TEXTS has one message a line. The clients share one process, which needs a core of its own.
It runs on Linux.
"""

import argparse
import asyncio
import itertools
import json
import os
import re
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tabulate import tabulate


def plain(path: str, in_threads: bool) -> None:
    """Serve on the same framework, calling the model in its thread pool or on its event loop."""
    import uvicorn
    from starlette.applications import Starlette
    from starlette.concurrency import run_in_threadpool
    from starlette.requests import Request
    from starlette.responses import JSONResponse
    from starlette.routing import Route

    import crosslu as cl

    model = cl.load(path)

    async def parse(request: Request) -> JSONResponse:
        asked = await request.json()
        job = model, [asked["text"]], asked["lang"]
        parses = await run_in_threadpool(cl.parse, *job) if in_threads else cl.parse(*job)
        return JSONResponse(parses[0].to_dict())

    cl.parse(model, ["warm up"])
    listener = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    listener.bind(("127.0.0.1", 0))
    listener.listen()
    print(f":{listener.getsockname()[1]}", flush=True)
    app = Starlette(routes=[Route("/parse", parse, methods=["POST"])])
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])


@contextmanager
def started(*arguments: str, source: str | None = None) -> Iterator[tuple[int, int]]:
    """Yield the port and the process id of a server."""
    command, environment = (
        [sys.executable, *arguments],
        source and os.environ | {"PYTHONPATH": source},
    )
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as process:
        try:
            assert process.stdout
            yield int(process.stdout.readline().rpartition(b":")[2]), process.pid
        finally:
            process.terminate()


async def load(
    port: int, bodies: Iterator[bytes], n_clients: int, seconds: float, pause: float
) -> list[float]:
    """Return the latency of each request, from clients that ask again after a pause."""
    latencies, end = [], time.perf_counter() + seconds

    async def client() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        while (start := time.perf_counter()) < end:
            body = next(bodies)
            head = b"POST /parse HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n"
            writer.write(head % len(body) + body)
            head = await reader.readuntil(b"\r\n\r\n")
            answer = await reader.readexactly(int(re.findall(rb"content-length: (\d+)", head)[0]))
            if not head.startswith(b"HTTP/1.1 200"):
                raise RuntimeError(f"The server refused a request: {answer!r}")
            latencies.append(time.perf_counter() - start)
            if pause:
                await asyncio.sleep(pause)
        writer.close()

    await asyncio.gather(*(client() for _ in range(n_clients)))
    return latencies


def cpu_seconds(pid: int) -> float:
    """Return the processor time that a process has had."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("texts", type=Path)
    parser.add_argument("--lang")
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--pause", type=float, default=0, metavar="SECONDS")
    parser.add_argument("--memory", type=float, metavar="SECONDS")
    parser.add_argument("--old", nargs=2, metavar=("SOURCE", "MODEL"), help="An earlier release.")
    parser.add_argument("--plain", choices=["threads", "loop"], help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.plain:
        plain(given.model, given.plain == "threads")
        return
    # The number makes each text one that no cache has seen.
    texts = enumerate(itertools.cycle(given.texts.read_text("utf-8").splitlines()))
    bodies = (json.dumps({"text": f"{t} {k}", "lang": given.lang}).encode() for k, t in texts)

    def run(port: int, seconds: float) -> list[float]:
        return asyncio.run(load(port, bodies, given.clients, seconds, given.pause))

    servers = {"crosslu serve": ["-m", "crosslu.cli", "serve", given.model, "--port", "0"]}
    if given.memory:
        with started(*servers["crosslu serve"]) as (port, pid):
            for _ in range(10):
                count = len(run(port, given.memory / 10))
                kilobytes = re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
                print(f"{count:,} more requests: {int(kilobytes[0]) / 1024:.0f} MB", flush=True)
        return
    for kind in ("threads", "loop"):
        servers[f"plain, {kind}"] = [__file__, given.model, str(given.texts), "--plain", kind]
    if given.old:
        servers["plain, loop, before"] = [__file__, given.old[1], "-", "--plain", "loop"]
    rows = []
    for name, arguments in servers.items():
        with started(*arguments, source=given.old[0] if "before" in name else None) as (port, pid):
            run(port, given.seconds / 5)
            spent, start, latencies = (
                cpu_seconds(pid),
                time.perf_counter(),
                run(port, given.seconds),
            )
            each = 1e6 * (cpu_seconds(pid) - spent) / len(latencies)
            rate, cuts = (
                len(latencies) / (time.perf_counter() - start),
                statistics.quantiles(latencies, n=100),
            )
            rows.append([name, rate, 1000 * cuts[49], 1000 * cuts[98], each])
    print(
        tabulate(
            rows,
            ["Server", "Requests/s", "Median ms", "99% ms", "CPU µs each"],
            "github",
            floatfmt=".1f",
        )
    )


if __name__ == "__main__":
    main()
