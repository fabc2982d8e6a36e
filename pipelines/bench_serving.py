"""The server under many clients, against plain wrappers that call the model once for a request.

python pipelines/bench_serving.py MODEL TEXTS [--lang es]        # requests a second
python pipelines/bench_serving.py MODEL TEXTS --memory 600       # memory over ten minutes (Linux)

TEXTS has one message a line. The clients share one process, which needs a core of its own.
"""

import argparse
import asyncio
import itertools
import json
import re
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
    from crosslu.serving.server import bind

    model = cl.load(path)

    async def parse(request: Request) -> JSONResponse:
        asked = await request.json()
        job = model, [asked["text"]], asked["lang"]
        parses = await run_in_threadpool(cl.parse, *job) if in_threads else cl.parse(*job)
        return JSONResponse(parses[0].to_dict())

    (listener := bind("127.0.0.1", 0)).listen()
    print(f":{listener.getsockname()[1]}", flush=True)
    app = Starlette(routes=[Route("/parse", parse, methods=["POST"])])
    uvicorn.Server(uvicorn.Config(app, http="h11", log_level="warning")).run([listener])


@contextmanager
def started(*arguments: str) -> Iterator[tuple[int, int]]:
    """Yield the port and the process id of a server."""
    with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout
            yield int(process.stdout.readline().rpartition(b":")[2]), process.pid
        finally:
            process.terminate()


async def load(port: int, bodies: Iterator[bytes], n_clients: int, seconds: float) -> list[float]:
    """Return the latency of each request, from clients that ask again as soon as they can."""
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
        writer.close()

    await asyncio.gather(*(client() for _ in range(n_clients)))
    return latencies


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("texts", type=Path)
    parser.add_argument("--lang")
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--memory", type=float, metavar="SECONDS")
    parser.add_argument("--plain", choices=["threads", "loop"], help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.plain:
        plain(given.model, given.plain == "threads")
        return
    # The number makes each text one that no cache has seen.
    texts = enumerate(itertools.cycle(given.texts.read_text("utf-8").splitlines()))
    bodies = (json.dumps({"text": f"{t} {k}", "lang": given.lang}).encode() for k, t in texts)

    def run(port: int, seconds: float) -> list[float]:
        return asyncio.run(load(port, bodies, given.clients, seconds))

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
    rows = []
    for name, arguments in servers.items():
        with started(*arguments) as (port, _):
            run(port, given.seconds / 5)
            start, latencies = time.perf_counter(), run(port, given.seconds)
            rate, cuts = (
                len(latencies) / (time.perf_counter() - start),
                statistics.quantiles(latencies, n=100),
            )
            rows.append([name, rate, 1000 * cuts[49], 1000 * cuts[98]])
    print(tabulate(rows, ["Server", "Requests/s", "Median ms", "99% ms"], "github", floatfmt=".1f"))


if __name__ == "__main__":
    main()
